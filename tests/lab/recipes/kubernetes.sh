#!/usr/bin/env bash
# etcd and the Kubernetes programs, as links in bin/.
set -euo pipefail
out=$1
programs=(etcd kube-apiserver kube-controller-manager kubeadm kubectl kubelet)

# All from PATH or none, since their versions must agree.
if ! hash "${programs[@]}" 2>/dev/null; then
  if ! hash micromamba 2>/dev/null; then
    echo "Install micromamba, or put these on PATH: ${programs[*]}" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$out/conda" --override-channels --channel conda-forge \
    kubernetes-server=1.34 kubernetes-client=1.34 etcd
  PATH=$out/conda/bin:$PATH
fi

mkdir "$out/bin"
for program in "${programs[@]}"; do
  ln -s "$(type -P "$program")" "$out/bin/"
done
