#!/usr/bin/env bash
# Debian's Ignition and its validator, unpacked but not installed.
set -euo pipefail
out=$1

mmdebstrap --variant=extract --include=ignition bookworm "$out/root"
