apiVersion: aks.example.com/v1alpha1
kind: AKSCluster
metadata:
  name: aks1
  annotations:
    infrastructure.cluster.x-k8s.io/custom-header-EnableACRTeleport: "true"
spec:
  resourceGroup: prod
  region: eastus
  systemPool:
    flavor: {name: Standard_D4s_v5}
---
apiVersion: aks.example.com/v1alpha1
kind: AKSPool
metadata:
  name: gpu
  annotations:
    infrastructure.cluster.x-k8s.io/custom-header-UseGPUDedicatedVHD: "true"
spec:
  cluster: {resourceGroup: prod, name: aks1}
  flavor: {name: Standard_NC4as_T4_v3}
  count: 1
