# Each overlay lists this under transformers, which run after its nameSuffix.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - names.yaml
