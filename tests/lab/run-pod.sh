#!/usr/bin/env bash
# run-pod.sh ROOT UID VOLUMES... -- [NAME=VALUE...] CMD...: runs CMD in a read-only image as a
# container runtime would. A volume is SOURCE:TARGET:ro or :rw. The caller supplies fresh namespaces.
set -euo pipefail
root=$1 uid=$2
shift 2

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
cp -a /dev/{null,zero,random,urandom} "$root/dev/"
mount -t tmpfs -o size=64m,noexec,X-mount.mkdir tmpfs "$root/dev/shm"
while [ "$1" != -- ]; do
  IFS=: read -r source target access <<<"$1"
  mount --bind -o "$access,X-mount.mkdir" "$source" "$root$target"
  shift
done
shift
mount -o remount,bind,ro "$root"

exec chroot "$root" setpriv --reuid "$uid" --regid 0 --clear-groups --bounding-set -all \
  --no-new-privs --pdeathsig keep env -i "$@"
