#!/usr/bin/env bash
# The Containerfile's stage `system`, which needs the network, on a Debian root of our own.
set -euo pipefail
out=$1
export CONTAINERS_STORAGE_CONF=$out/storage.conf BUILDAH_ISOLATION=chroot
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s/store"\nrunroot = "%s/store/run"\n' "$out" "$out" >"$CONTAINERS_STORAGE_CONF"

mmdebstrap --variant=minbase --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  trixie "$out/debian.tar"
container=$(buildah from scratch)
buildah add "$container" "$out/debian.tar" /
buildah commit --rm "$container" debian-root
buildah bud --pull-never --build-arg BASE=localhost/debian-root --target system --tag system ../../deploy
buildah push --disable-compression system "dir:$out/system"
rm -r "$out"/{debian.tar,store,storage.conf}
