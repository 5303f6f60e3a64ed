resources:
  - bases/infrastructure.cluster.x-k8s.io_billetclusters.yaml
  - bases/infrastructure.cluster.x-k8s.io_billetclustertemplates.yaml
  - bases/infrastructure.cluster.x-k8s.io_billetmachines.yaml
  - bases/infrastructure.cluster.x-k8s.io_billetmachinetemplates.yaml
