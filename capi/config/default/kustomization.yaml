# Every file below has its final names and namespace, so each can be read, or applied, alone.
resources:
  - ../crd
  - ../manager
  - ../rbac
  - ../webhook
  - ../certmanager

labels:
  - pairs: {cluster.x-k8s.io/provider: infrastructure-billet}
    includeSelectors: true
