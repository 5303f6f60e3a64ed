resources:
  - manifests.yaml
  - service.yaml

patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {cert-manager.io/inject-ca-from: billet-system/billet-webhook}
