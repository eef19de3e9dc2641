# For a cluster that manages itself. Put the namespace and name of its Cluster in the flag below.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - rbac.yaml
patches:
  - target:
      kind: Deployment
      name: caplv-controller
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --local-cluster=default/local
