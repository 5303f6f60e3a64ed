apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: BilletCluster
metadata:
  name: demo
spec:
  failureDomains: [nova]
  openstack:
    secretName: clouds-yaml
    controlPlaneVIP: 10.6.255.10
    controlPlaneGroupPolicy: anti-affinity
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: BilletMachineTemplate
metadata:
  name: demo-gpu
spec:
  template:
    spec:
      flavor: {vcpus: 8, memoryMiB: 32768, rootDiskGiB: 100, gpu: {model: a100, count: 1}}
      openstack:
        image: node-v1.35.0
        networks: [{network: shared}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: BilletMachineTemplate
metadata:
  name: demo-reserved
spec:
  template:
    spec:
      flavor: {name: c3.small.x86}
      capacity:
        strategy: [reserved, ondemand]
        hardwareReservationIDs: [8a3d6f0e-1b7c-4c52-9e41-0d5b7a2c9f63]
      location: {region: da}
      metal: {os: ubuntu_24_04}
