# An example of a third flavor, which is not shipped: one control-plane machine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
components: [../kubeadm]
nameSuffix: -edge
transformers: [../names]
patches:
  - target: {kind: Cluster}
    patch: |
      - {op: add, path: /spec/topology/controlPlane, value: {replicas: 1}}
  - target: {kind: ValidatingAdmissionPolicy}
    patch: |
      - {op: replace, path: /spec/variables/1, value: {name: controlPlaneCount, expression: "1"}}
