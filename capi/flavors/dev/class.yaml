- op: add
  path: /spec/controlPlane
  value:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1alpha2, kind: KamajiControlPlaneTemplate, name: billet-control-plane}

- op: add
  path: /spec/variables/-
  value:
    name: hosting
    required: false
    schema:
      openAPIV3Schema:
        description: Where Kamaji runs the control plane.
        type: object
        properties:
          dataStore:
            description: The Kamaji DataStore that holds the cluster's state.
            type: string
            minLength: 1
            maxLength: 253
            default: default
          cluster:
            description: A cluster other than the management cluster. It cannot change.
            type: object
            required: [kubeconfigSecretName, deploymentNamespace]
            properties:
              kubeconfigSecretName: {type: string, minLength: 1, maxLength: 253}
              kubeconfigSecretKey: {type: string, minLength: 1, maxLength: 253, default: value}
              deploymentNamespace: {type: string, minLength: 1, maxLength: 63}
        x-kubernetes-validations:
          - rule: has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) || self.cluster == oldSelf.cluster)
            message: cluster cannot change
        default: {dataStore: default}

- op: add
  path: /spec/patches/-
  value:
    name: data-store
    definitions:
      - selector:
          apiVersion: controlplane.cluster.x-k8s.io/v1alpha2
          kind: KamajiControlPlaneTemplate
          matchResources: {controlPlane: true}
        jsonPatches:
          - {op: add, path: /spec/template/spec/dataStoreName, valueFrom: {variable: hosting.dataStore}}
- op: add
  path: /spec/patches/-
  value:
    name: hosting-cluster
    enabledIf: "{{ if .hosting.cluster }}true{{ end }}"
    definitions:
      - selector:
          apiVersion: controlplane.cluster.x-k8s.io/v1alpha2
          kind: KamajiControlPlaneTemplate
          matchResources: {controlPlane: true}
        jsonPatches:
          - op: add
            path: /spec/template/spec/deployment
            valueFrom:
              template: "externalClusterReference: {{ toJson .hosting.cluster }}"
