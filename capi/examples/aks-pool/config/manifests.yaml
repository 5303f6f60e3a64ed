---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-aks-example-com-v1alpha1-akscluster
  failurePolicy: Fail
  name: akscluster.aks.example.com
  rules:
  - apiGroups:
    - aks.example.com
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - aksclusters
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-aks-example-com-v1alpha1-akspool
  failurePolicy: Fail
  name: akspool.aks.example.com
  rules:
  - apiGroups:
    - aks.example.com
    apiVersions:
    - v1alpha1
    operations:
    - CREATE
    - UPDATE
    resources:
    - akspools
  sideEffects: None
