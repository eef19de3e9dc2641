#!/usr/bin/env bash
# A busybox guest that is up in seconds.
set -euo pipefail
out=$1 packages=$2

guest/make-disk.sh "$out" "$packages" guest/tiny-init.sh \
  'button evdev virtio_pci virtio_blk virtio_net virtio_scsi sd_mod vfat nls_cp437 nls_ascii'
