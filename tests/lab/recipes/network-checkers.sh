#!/usr/bin/env bash
# The programs that judge a guest's network configuration, unpacked but not installed. They are
# Debian 13's, since Debian 12's cloud-init has no schema for networks.
set -euo pipefail
out=$1

packages=(base-files dash mtools cloud-init python3-netplan network-manager)
mmdebstrap --variant=extract --include="${packages[*]}" trixie "$out/root"
# cloud-init does not start without this, which installing would have made.
cat "$out"/root/usr/share/ca-certificates/mozilla/* >"$out/root/etc/ssl/certs/ca-certificates.crt"
