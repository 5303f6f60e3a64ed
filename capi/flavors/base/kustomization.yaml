# What every flavor shares: the cloud, the workers, and the policy that keeps a cluster
# in its flavor. An overlay adds a control plane and a nameSuffix.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - class.yaml
  - templates.yaml
  - cluster.yaml
  - policy.yaml
configurations:
  - references.yaml
