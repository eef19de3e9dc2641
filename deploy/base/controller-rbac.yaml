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
    resources: [libvirthosts, libvirtclusters, libvirtmachines]
    verbs: [list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirtclustertemplates, libvirtmachinetemplates]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirthosts/status, libvirtclusters/status, libvirtmachines/status, libvirtmachinetemplates/status]
    verbs: [patch]
  # The IPAM contract has a claim's owner reference block its owner's deletion, which takes this right.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [libvirtclusters/finalizers, libvirtmachines/finalizers]
    verbs: [update]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [list, watch, create, delete]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddresses]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines]
    verbs: [list, watch]
  # patch is for the move label, and for the finalizer that keeps a host's key until its machines are gone.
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
    verbs: [get, create, patch]
