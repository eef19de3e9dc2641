#!/usr/bin/env bash
# A Debian guest that cloud-init and kubeadm turn into a Node.
set -euo pipefail
out=$1 packages=$2 kubernetes=$3

root=$out/node/root
mkdir -p "$out"/node/{upper,overlay,root}
mount -t overlay -o "lowerdir=$packages/root,upperdir=$out/node/upper,workdir=$out/node/overlay" overlay "$root"
cp -r guest/node/. "$root/"
install "$kubernetes"/bin/{kubeadm,kubelet} "$root/usr/bin/"
mkdir -p "$root/etc/kubernetes/manifests"
# Without these, every guest would have the builder's name, resolver and identity.
truncate --size 0 "$root"/etc/{hostname,machine-id,resolv.conf}
printf '127.0.0.1 localhost\n::1 localhost\n' >"$root/etc/hosts"
# Tells systemd that its caches are current.
touch "$root"/{etc,var}/.updated

chroot "$root" systemctl enable kubelet systemd-networkd
chroot "$root" systemctl mask getty.target timers.target e2scrub_reap.service systemd-pstore.service

guest/make-disk.sh "$out" "$packages" guest/node-init.sh 'virtio_pci virtio_blk virtio_scsi sd_mod ext4' "$root"
umount "$root"
rm -r "$out/node"
