apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: caplv-local-cluster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: caplv-local-cluster
subjects:
  - kind: ServiceAccount
    name: caplv-controller
    namespace: caplv-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: caplv-local-cluster
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch, delete]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [patch]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames:
      - kubernetes.io/kube-apiserver-client-kubelet
      - kubernetes.io/kubelet-serving
    verbs: [approve]
