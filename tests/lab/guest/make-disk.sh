#!/usr/bin/env bash
# make-disk.sh OUT PACKAGES INIT MODULES [ROOT]: writes OUT/disk.qcow2, which boots under BIOS and
# UEFI, and beside it the vmlinuz and initramfs.img that it boots. The initramfs loads MODULES and
# runs the script INIT. The directory ROOT becomes a second partition, labelled `root`.
set -euo pipefail
out=$1 packages=$2 init=$3 modules=$4 root=${5:-}
# Emulation makes every self-test and mitigation cost seconds.
arguments='console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check'

# The tools run in the guest's own system, so the machine needs none of them.
work=$out/work
mkdir -p "$work"/{upper,overlay,system}
mount -t overlay -o "lowerdir=$packages/root,upperdir=$work/upper,workdir=$work/overlay" overlay "$work/system"
mount --bind /dev "$work/system/dev"
mount -t proc proc "$work/system/proc"
install -D "$init" "$work/system/initramfs/init"

chroot "$work/system" bash -euo pipefail -s "$modules" "$arguments" <<'SCRIPT'
version=$(ls /lib/modules)
cd /initramfs
mkdir -p bin dev modules proc root sys
cp /bin/busybox bin/
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "bin/$applet"; done
modprobe --set-version "$version" --show-depends --all $1 | awk '$1 == "insmod" && !seen[$2]++ {print $2}' |
  while read -r module; do cp "$module" modules/ && basename "$module" >>modules/order; done

mkdir -p /esp/EFI/BOOT /esp/loader/entries
find . | busybox cpio -o -H newc | gzip -1 >/esp/initramfs.img
cd /esp
cp "/boot/vmlinuz-$version" vmlinuz
cp /usr/lib/systemd/boot/efi/systemd-bootx64.efi EFI/BOOT/BOOTX64.EFI
printf 'linux /vmlinuz\ninitrd /initramfs.img\noptions %s\n' "$2" >loader/entries/linux.conf
printf 'DEFAULT linux\nLABEL linux\nLINUX /vmlinuz\nINITRD /initramfs.img\nAPPEND %s\n' "$2" >syslinux.cfg
mformat -C -i /esp.img -T 65536 -h 64 -s 32 -H 2048 ::
mcopy -s -i /esp.img ./* ::
syslinux --install /esp.img
SCRIPT

disk=$work/disk.raw
truncate --size 33M "$disk"
partitions='start=1MiB, size=32MiB, type=ef, bootable'
if [ -n "$root" ]; then
  mke2fs -q -t ext4 -L root -E offset=$((33 << 20)) -d "$root" "$disk" 3G
  partitions+=$'\nstart=33MiB, type=83'
fi
sfdisk --quiet --no-tell-kernel "$disk" <<<"$partitions"
dd if="$packages/root/usr/lib/syslinux/mbr/mbr.bin" of="$disk" conv=notrunc status=none
dd if="$work/system/esp.img" of="$disk" bs=1M seek=1 conv=notrunc status=none
qemu-img convert -f raw -O qcow2 "$disk" "$out/disk.qcow2"
cp "$work"/system/esp/{vmlinuz,initramfs.img} "$out/"

umount --recursive "$work/system"
rm -r "$work"
