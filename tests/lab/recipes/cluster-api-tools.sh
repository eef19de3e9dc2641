#!/usr/bin/env bash
# clusterctl, and the kubeadm bootstrap manager with its CRDs and webhook configurations.
set -euo pipefail
out=$1

cd go-tools
go build -trimpath -ldflags='-s -w' -o "$out/bin/kubeadm-bootstrap" sigs.k8s.io/cluster-api/bootstrap/kubeadm
go build -trimpath -ldflags='-s -w' -o "$out/bin/clusterctl" sigs.k8s.io/cluster-api/cmd/clusterctl

config=$(go list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)/bootstrap/kubeadm/config
cat "$config"/crd/bases/*.yaml >"$out/crds.yaml"
cat "$config/webhook/manifests.yaml" >"$out/webhooks.yaml"
