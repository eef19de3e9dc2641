apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# `caplv manifests release` embeds these files; list a new one in src/manifests/components.rs too.
resources:
  - namespace.yaml
  - ../../crds
  - ../../certs
  - webhook-rbac.yaml
  - webhook.yaml
  - admission.yaml
  - controller-rbac.yaml
  - controller.yaml
  - network-policy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: caplv
      cluster.x-k8s.io/provider: infrastructure-libvirt
    includeTemplates: true
