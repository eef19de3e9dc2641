#!/usr/bin/env bash
# The Debian system that guest images are made from, with a kernel and two boot loaders.
set -euo pipefail
out=$1

packages=(
  systemd systemd-sysv udev dbus cloud-init netplan.io iproute2 iptables kmod e2fsprogs
  containerd containernetworking-plugins
  linux-image-cloud-amd64 tiny-initramfs busybox-static systemd-boot-efi syslinux-common syslinux
)
mmdebstrap --variant=minbase --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  bookworm "$out/root"
