# Where names are used, so that an overlay's nameSuffix reaches them.
nameReference:
  - kind: ClusterClass
    fieldSpecs:
      - {kind: Cluster, path: spec/topology/classRef/name}
  - kind: BilletClusterTemplate
    fieldSpecs:
      - {kind: ClusterClass, path: spec/infrastructure/templateRef/name}
  - kind: BilletMachineTemplate
    fieldSpecs:
      - {kind: ClusterClass, path: spec/controlPlane/machineInfrastructure/templateRef/name}
      - {kind: ClusterClass, path: spec/workers/machineDeployments/infrastructure/templateRef/name}
  - kind: KubeadmConfigTemplate
    fieldSpecs:
      - {kind: ClusterClass, path: spec/workers/machineDeployments/bootstrap/templateRef/name}
  - kind: KubeadmControlPlaneTemplate
    fieldSpecs:
      - {kind: ClusterClass, path: spec/controlPlane/templateRef/name}
  - kind: KamajiControlPlaneTemplate
    fieldSpecs:
      - {kind: ClusterClass, path: spec/controlPlane/templateRef/name}
