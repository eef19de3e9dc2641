#!/usr/bin/env bash
# A host's configuration, as an overlay layer in upper/.
set -euo pipefail
out=$1 packages=$2

unshare --mount --pid --net --ipc --fork --kill-child \
  host/enter-root.sh "$packages/root" "$out" host/configure.sh
