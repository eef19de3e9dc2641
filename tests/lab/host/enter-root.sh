#!/usr/bin/env bash
# enter-root.sh LAYERS DIR SCRIPT [--as-init]: makes an overlay of LAYERS the root, with its changes kept in
# DIR, and runs SCRIPT there under a reaper, or as PID 1. The caller supplies fresh namespaces.
set -euo pipefail
layers=$1 dir=$2 script=$(<"$3")
root=$dir/root

# `volatile` spares the sync of the whole disk at unmount, and wants a fresh work directory.
rm -rf "$dir/work"
mkdir -p "$dir"/{upper,work,images} "$root"
mount -t overlay -o "lowerdir=$layers,upperdir=$dir/upper,workdir=$dir/work,volatile" overlay "$root"
mount --bind "$dir/images" "$root/var/lib/libvirt/images"
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount -t tmpfs -o mode=755 tmpfs "$root/run"

# No /dev/kvm: where the machine is itself a VM, it may open and still hang guests.
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
mkdir "$root"/dev/{pts,shm,net}
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts "$root/dev/pts"
mount -t tmpfs tmpfs "$root/dev/shm"
cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
mknod -m 666 "$root/dev/net/tun" c 10 200
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"

cd "$root"
pivot_root . mnt
hash -r
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
umount --lazy /mnt

# Without a reaper, libvirt waits two seconds for every QEMU that it stops.
reaper=(tini --)
[ "${4:-}" != --as-init ] || reaper=()
exec env -i PATH="$PATH" HOME=/root "${reaper[@]}" bash -c "$script"
