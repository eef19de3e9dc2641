clusterName: "${CLUSTER_NAME}"
version: "${KUBERNETES_VERSION}"
bootstrap:
  configRef:
    apiGroup: bootstrap.cluster.x-k8s.io
    kind: KubeadmConfigTemplate
    name: "${CLUSTER_NAME}-workers"
infrastructureRef:
  apiGroup: infrastructure.cluster.x-k8s.io
  kind: LibvirtMachineTemplate
