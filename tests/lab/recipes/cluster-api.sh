#!/usr/bin/env bash
# Cluster API's core manager, with its CRDs and webhook configurations.
set -euo pipefail
out=$1

if ! hash go 2>/dev/null; then
  echo "Install Go, which builds Cluster API: https://go.dev/doc/install" >&2
  exit 1
fi
cd go-tools
go build -trimpath -ldflags='-s -w' -o "$out/bin/cluster-api" sigs.k8s.io/cluster-api/core

config=$(go list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)/core/config
cat "$config"/crd/bases/*.yaml >"$out/crds.yaml"
cat "$config/webhook/manifests.yaml" >"$out/webhooks.yaml"
