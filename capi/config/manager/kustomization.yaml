resources:
  - namespace.yaml
  - deployment.yaml
