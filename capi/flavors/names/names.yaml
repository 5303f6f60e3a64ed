apiVersion: builtin
kind: PatchTransformer
metadata:
  name: the-user-names-the-cluster
target: {kind: Cluster}
patch: |
  - {op: replace, path: /metadata/name, value: "${CLUSTER_NAME}"}
---
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: the-policy-knows-its-class
replacements:
  - source: {kind: ClusterClass, fieldPath: metadata.name}
    targets:
      - select: {kind: ValidatingAdmissionPolicy}
        fieldPaths: ["spec.variables.[name=class].expression"]
        options: {delimiter: "'", index: 1}
