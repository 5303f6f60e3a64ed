# The same list, beside the machine's spec.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
kind: PacketMachineTemplate
metadata:
  name: ${CLUSTER_NAME:=demo}-worker
spec:
  template:
    hardwareReservationIDs:
      - 7a1c
      - 7a2d
      - 90fe
    spec:
      OS: ubuntu_24_04
      facility:
        - ${FACILITY:=ewr1}
      machineType: c3.small.x86
      billingCycle: hourly
      sshKeys:
        - ops
      tags: []
