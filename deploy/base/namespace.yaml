apiVersion: v1
kind: Namespace
metadata:
  name: caplv-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
