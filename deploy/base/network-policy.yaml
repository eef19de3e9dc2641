# The kubelet's probes come from the pod's own node, which a policy cannot shut out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: caplv-metrics
  namespace: caplv-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: caplv
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              metrics: enabled
      ports:
        - port: metrics
---
# From anywhere: no selector finds the API servers of every cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: caplv-webhook
  namespace: caplv-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: caplv
      app.kubernetes.io/component: webhook
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: https
