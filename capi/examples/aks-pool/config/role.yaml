---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aks-pool
rules:
- apiGroups:
  - aks.example.com
  resources:
  - aksclusters
  - akspools
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - aks.example.com
  resources:
  - aksclusters/status
  - akspools/status
  verbs:
  - update
