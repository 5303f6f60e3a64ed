  ${NAME}:
    region_name: RegionOne
    identity_api_version: 3
    auth:
      auth_url: ${URL}:${KEYSTONE}/v3
      username: ${NAME}
      password: "${PASSWORD}"
      project_name: ${NAME}
      user_domain_name: Default
      project_domain_name: Default
