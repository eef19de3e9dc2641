#if source
# The source of several flavors, which `caplv manifests release` expands.
#end
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: LibvirtCluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}-control-plane"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtCluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  controlPlaneEndpoint:
    host: "${CONTROL_PLANE_ENDPOINT_IP}"
    port: 6443
  baseImage:
    pool: "${LIBVIRT_POOL:=default}"
    volumeName: "node-${LIBVIRT_IMAGE_SHA256}.img"
    source:
      type: HTTPS
      https:
        url: "${LIBVIRT_IMAGE_URL}"
        sha256: "${LIBVIRT_IMAGE_SHA256}"
#if direct-boot
  bootArtifacts:
    mode: "${LIBVIRT_BOOT_MODE:=FirstBoot}"
    kernelArgs: |-
      ${LIBVIRT_KERNEL_ARGS}
    source:
      type: HTTPS
      https:
        kernelURL: "${LIBVIRT_KERNEL_URL}"
        kernelSHA256: "${LIBVIRT_KERNEL_SHA256}"
        initramfsURL: "${LIBVIRT_INITRAMFS_URL}"
        initramfsSHA256: "${LIBVIRT_INITRAMFS_SHA256}"
#end
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: LibvirtMachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
  kubeadmConfigSpec:
    initConfiguration:
      #include registration.yaml
    joinConfiguration:
      #include registration.yaml
    files:
      - path: /etc/kube-vip.sh
        permissions: "0700"
        content: |
          #include kube-vip.sh
#if flatcar
    format: ignition
#end
    preKubeadmCommands:
#if flatcar
      #include identity.yaml
#end
      - /etc/kube-vip.sh before ${CONTROL_PLANE_ENDPOINT_IP}
    postKubeadmCommands:
      - /etc/kube-vip.sh after ${CONTROL_PLANE_ENDPOINT_IP}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
#if session-tmpfs
      hostSelector:
        matchExpressions:
          - {key: libvirt-mode, operator: NotIn, values: [session]}
#else
      hostSelector: {}
#end
      domain:
        vcpus: ${CONTROL_PLANE_VCPUS:=2}
        memoryMB: ${CONTROL_PLANE_MEMORY_MB:=4096}
      #include attachments.yaml
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  selector: {}
  template:
    spec:
      #include worker.yaml
        name: "${CLUSTER_NAME}-workers"
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      joinConfiguration:
        #include registration.yaml
#if flatcar
      format: ignition
      preKubeadmCommands:
        #include identity.yaml
#end
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
#if session-tmpfs
      hostSelector:
        matchLabels: {libvirt-mode: session}
#else
      hostSelector: {}
#end
      domain:
        vcpus: ${WORKER_VCPUS:=2}
        memoryMB: ${WORKER_MEMORY_MB:=4096}
      #include attachments.yaml
#if session-tmpfs
        ephemeralPool: true
        ephemeralPoolSize: "${LIBVIRT_TMPFS_SIZE:=8G}"
---
# A tmpfs does not outlast its host's reboot, and a lost machine is never rebuilt.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
  checks:
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
#end
#if metallb
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-load-balancers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${LOAD_BALANCER_MACHINE_COUNT:=2}
  selector: {}
  template:
    metadata:
      labels:
        node-role.kubernetes.io/load-balancer: ""
    spec:
      #include worker.yaml
        name: "${CLUSTER_NAME}-load-balancers"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LibvirtMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-load-balancers"
spec:
  template:
    spec:
      hostSelector: {}
      domain:
        vcpus: ${WORKER_VCPUS:=2}
        memoryMB: ${WORKER_MEMORY_MB:=4096}
      #include attachments.yaml
      additionalNetworks:
        - type: bridge
          name: "${LOAD_BALANCER_BRIDGE}"
          addressesFromPools:
            - apiGroup: ipam.cluster.x-k8s.io
              kind: "${LOAD_BALANCER_POOL_KIND:=InClusterIPPool}"
              name: "${LOAD_BALANCER_POOL}"
      # Name this VRF in MetalLB's BGPPeer. The pool's gateway becomes its default route.
      vrfs:
        - name: public
          table: 100
          interfaces: [net1]
#end
