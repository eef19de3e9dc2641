#!/usr/bin/env bash
# Installs the programs that the lab runs outside its hosts. None of them is a service.
set -euo pipefail

declare -A package_of=(
  [ansible-playbook]=ansible-core [buildah]=buildah
  [ip]=iproute2 [mke2fs]=e2fsprogs [mmdebstrap]=mmdebstrap [qemu-img]=qemu-utils
  [sfdisk]=fdisk [ssh]=openssh-client [virsh]=libvirt-clients [xmllint]=libxml2-utils
  [bzip2]=bzip2 [xz]=xz-utils [zstd]=zstd
)
missing=()
for program in "${!package_of[@]}"; do
  hash "$program" 2>/dev/null || missing+=("${package_of[$program]}")
done
[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing+=(debian-archive-keyring)
[ ${#missing[@]} -gt 0 ] || exit 0

if ! hash apt-get 2>/dev/null; then
  echo "Install these packages: ${missing[*]}" >&2
  exit 1
fi
echo "lab: installing ${missing[*]}" >&2
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
