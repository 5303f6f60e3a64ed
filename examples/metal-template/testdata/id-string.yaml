# The later form: one comma-separated string, and a metro.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: PacketMachineTemplate
metadata:
  name: ${CLUSTER_NAME:=demo}-worker
spec:
  template:
    spec:
      os: ubuntu_24_04
      metro: da
      machineType: c3.small.x86
      billingCycle: hourly
      sshKeys:
        - ops
      tags: []
      hardwareReservationID: 7a1c,7a2d,90fe
