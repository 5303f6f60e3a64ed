# These reservations, and nothing else.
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
      hardwareReservationIDs:
        - 7a1c
        - 7a2d
        - 90fe
