#!/usr/bin/env bash
# Prometheus and actionlint as links in bin/.
set -euo pipefail
out=$1

micromamba create --yes --quiet --prefix "$out/conda" --override-channels --channel conda-forge actionlint
# Go programs, which need nothing else of their system. conda-forge's package lacks promtool.
mmdebstrap --variant=extract --include=prometheus bookworm "$out/debian"
mkdir "$out/bin"
ln -s "$out/conda/bin/actionlint" "$out"/debian/usr/bin/{prometheus,promtool} "$out/bin/"
