#!/usr/bin/env bash
# A busybox guest with the real Ignition and systemd-networkd.
set -euo pipefail
out=$1 packages=$2 ignition=$3

system=$packages/root root=$out/root
mkdir -p "$root"/{bin,dev,etc,proc,run,sbin,sys,tmp}
cp "$system/bin/busybox" "$root/bin/"
chroot "$root" /bin/busybox --list | grep -vx busybox | xargs -I APPLET ln -s busybox "$root/bin/APPLET"
install guest/ignition-init.sh "$root/sbin/init"
install "$ignition/root/usr/lib/dracut/modules.d/30ignition/ignition" "$root/sbin/"
install "$system"/{bin/ip,lib/systemd/systemd-networkd} "$root/sbin/"
# networkd's libraries include all of Ignition's.
chroot "$system" ldd /bin/ip /lib/systemd/systemd-networkd | grep -o '/[^ ]*\.so[^ ]*' | sort -u |
  while read -r library; do chroot "$system" cat "$library" | install -D /dev/stdin "$root$library"; done
cp "$system"/etc/{group,passwd} "$root/etc/"

# Ignition calls modprobe for a module that the initramfs has loaded already.
(cd "$system" && cp --parents lib/modules/*/{modules.dep,kernel/drivers/firmware/qemu_fw_cfg.ko} "$root")
guest/make-disk.sh "$out" "$packages" guest/node-init.sh \
  'virtio_pci virtio_blk virtio_net ext4 qemu_fw_cfg 8021q vrf' "$root"
rm -r "$root"
