#!/usr/bin/env bash
# The servers that images are fetched from, and their clients, as links in bin/.
set -euo pipefail
out=$1

micromamba create --yes --quiet --prefix "$out/conda" --override-channels --channel conda-forge \
  curl minio-server nginx openssl oras
# A Go program, which needs nothing else of its system.
mmdebstrap --variant=extract --include=docker-registry bookworm "$out/debian"

mkdir "$out/bin"
ln -s "$out"/conda/bin/{curl,minio,openssl,oras} "$out/conda/sbin/nginx" \
  "$out/debian/usr/bin/docker-registry" "$out/bin/"
