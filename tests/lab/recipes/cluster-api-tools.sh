#!/usr/bin/env bash
# clusterctl, and a folder for each kubeadm provider with its manager, CRDs and webhook configurations.
set -euo pipefail
out=$1

cd go-tools
go build -trimpath -ldflags='-s -w' -o "$out/bin/clusterctl" sigs.k8s.io/cluster-api/cmd/clusterctl
module=$(go list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)
for provider in bootstrap controlplane; do
  go build -trimpath -ldflags='-s -w' -o "$out/$provider/bin/kubeadm-$provider" "sigs.k8s.io/cluster-api/$provider/kubeadm"
  cat "$module/$provider"/kubeadm/config/crd/bases/*.yaml >"$out/$provider/crds.yaml"
  cat "$module/$provider/kubeadm/config/webhook/manifests.yaml" >"$out/$provider/webhooks.yaml"
done
