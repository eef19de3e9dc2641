#!/usr/bin/env bash
# The programs that judge a guest's network configuration, unpacked but not installed. They are
# Debian 13's, since Debian 12's cloud-init has no schema for networks.
set -euo pipefail
out=$1

mmdebstrap --variant=extract --include=base-files,cloud-init,mtools,network-manager trixie "$out/root"
