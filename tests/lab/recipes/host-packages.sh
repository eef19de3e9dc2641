#!/usr/bin/env bash
# The Debian system under every lab host. systemd and Python are for hosts that Ansible sets up.
set -euo pipefail
out=$1

packages=(
  libvirt-daemon-system libvirt-daemon-driver-qemu libvirt-clients
  qemu-system-x86 qemu-utils ovmf swtpm swtpm-tools dnsmasq-base iptables
  openssh-server sudo tini iproute2 procps netcat-openbsd libcap2-bin
  systemd systemd-sysv dbus libpam-systemd python3
)
mmdebstrap --variant=minbase --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  bookworm "$out/root"
