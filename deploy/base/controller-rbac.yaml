apiVersion: v1
kind: ServiceAccount
metadata:
  name: caplv-controller
  namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: caplv-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: caplv-controller
subjects:
  - kind: ServiceAccount
    name: caplv-controller
    namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: caplv-controller
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirthosts, libvirtmachines]
    verbs: [list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirtclusters]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirthosts/status, libvirtclusters/status, libvirtmachines/status]
    verbs: [patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines]
    verbs: [list, watch]
  # patch is for the finalizer that keeps a host's key until its machines are gone.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: caplv-leader-election
  namespace: caplv-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: caplv-leader-election
subjects:
  - kind: ServiceAccount
    name: caplv-controller
    namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: caplv-leader-election
  namespace: caplv-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch, update]
