apiVersion: v1
kind: ServiceAccount
metadata:
  name: caplv-webhook
  namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: caplv-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: caplv-webhook
subjects:
  - kind: ServiceAccount
    name: caplv-webhook
    namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: caplv-webhook
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirthosts, libvirtmachines]
    verbs: [get, list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirtclusters]
    verbs: [list, watch]
