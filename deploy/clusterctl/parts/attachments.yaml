network:
  type: "${LIBVIRT_NETWORK_TYPE:=bridge}"
  name: "${LIBVIRT_NETWORK:=br0}"
  dhcp4: true
rootDisk:
  size: "${LIBVIRT_DISK_SIZE:=40Gi}"
  storagePool: "${LIBVIRT_POOL:=default}"
  baseImage: "node-${LIBVIRT_IMAGE_SHA256}.img"
