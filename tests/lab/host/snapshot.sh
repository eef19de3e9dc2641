#!/usr/bin/env bash
# Lists a host's domains, pools, networks, volumes, consoles, firmware state and mounts, one a line.
# It reads the daemons' files, so that it starts no session daemon and misses no unlisted volume.
set -euo pipefail

list() {
  local label=$1 pattern=$2 directory
  shift 2
  for directory; do
    [ ! -d "$directory" ] || find "$directory" -mindepth 1 -maxdepth 1 -name "$pattern" -printf "$label %p\n"
  done | sort
}
config=/home/caplv/.config/libvirt
runtime=/run/user/1000/libvirt

list domain '*.xml' {/etc/libvirt,"$config"}/qemu{,/autostart}
list running '*.xml' /run/libvirt/qemu "$runtime/qemu/run"
list pool '*.xml' {/etc/libvirt,"$config"}/storage
list active-pool '*.xml' /run/libvirt/storage "$runtime/storage/run" | sed '/\/default.xml$/{/user/d}'
list network '*.xml' /etc/libvirt/qemu/networks /run/libvirt/network
list volume '*' /var/lib/libvirt/images /home/caplv/images /run/caplv
list console '*-console.log*' /var/log/libvirt/qemu /home/caplv/.cache/libvirt/qemu/log
list firmware '*' {/var/lib/libvirt,"$config"}/qemu/nvram /var/lib/libvirt/swtpm "$config/qemu/swtpm"
findmnt --list --noheadings --output TARGET | sed -nE '\#^/(dev|proc|sys|run|var/lib/libvirt/images)?$|^/dev/(pts|shm)$#!s/^/mount /p'
