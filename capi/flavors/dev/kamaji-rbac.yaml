# Kamaji writes a control plane's endpoint to its BilletCluster. Install its provider with
# CACPPK_DYNAMIC_INFRASTRUCTURE_CLUSTER_PATCH=true and CACPPK_INFRASTRUCTURE_CLUSTERS=BilletCluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-kamaji
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [billetclusters]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-kamaji
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-kamaji}
subjects:
  - {kind: ServiceAccount, name: capi-kamaji-controller-manager, namespace: kamaji-system}
---
# The kubeadm bootstrap provider reads a worker's control plane, and its own role covers
# only kubeadm's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-kamaji-bootstrap
rules:
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kamajicontrolplanes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-kamaji-bootstrap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-kamaji-bootstrap}
subjects:
  - {kind: ServiceAccount, name: capi-kubeadm-bootstrap-manager, namespace: capi-kubeadm-bootstrap-system}
