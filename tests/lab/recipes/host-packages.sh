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
newer=()
if [ -n "${CAPLV_LAB_BACKPORTS:-}" ]; then
  # shellcheck disable=SC2016 # mmdebstrap's shell expands $1.
  newer=(
    --setup-hook='sed -n "s/ bookworm / bookworm-backports /p" "$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list"'
    --aptopt='APT::Default-Release "bookworm-backports"'
  )
fi
mmdebstrap "${newer[@]}" --variant=minbase --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  bookworm "$out/root"
