resources:
  - certificate.yaml
