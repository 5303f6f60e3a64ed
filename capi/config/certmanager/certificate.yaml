apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: billet-selfsigned
  namespace: billet-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: billet-webhook
  namespace: billet-system
spec:
  dnsNames:
    - billet-webhook.billet-system.svc
    - billet-webhook.billet-system.svc.cluster.local
  issuerRef: {kind: Issuer, name: billet-selfsigned}
  secretName: billet-webhook-cert
