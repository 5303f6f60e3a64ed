resources:
  - account.yaml
  - role.yaml
