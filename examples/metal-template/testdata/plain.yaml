# No strategy and no IDs: on demand, even though reservations are free.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
kind: PacketMachineTemplate
metadata:
  name: ${CLUSTER_NAME:=demo}-worker
spec:
  template:
    spec:
      OS: ubuntu_24_04
      facility:
        - ${FACILITY:=ewr1}
      machineType: c3.small.x86
      billingCycle: hourly
      sshKeys:
        - ops
      tags: []
