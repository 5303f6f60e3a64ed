# A credential for the simulator's tenant, laid out as a dashboard exports it.
clouds:
  openstack:
    auth:
      auth_url: https://openstack.test/identity/v3
      username: "tenant"
      password: tenant-secret # added by hand
      project_name: "tenant"
      user_domain_name: "Default"
      project_domain_id: default
    region_name: "RegionOne"
    interface: "public"
    identity_api_version: 3
