apiVersion: v1
kind: ServiceAccount
metadata:
  name: billet-manager
  namespace: billet-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-manager}
subjects:
  - {kind: ServiceAccount, name: billet-manager, namespace: billet-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-manager
  namespace: billet-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-manager}
subjects:
  - {kind: ServiceAccount, name: billet-manager, namespace: billet-system}
