#!/usr/bin/env bash
# enter-lab.sh STATE CMD...: furnishes fresh namespaces as the lab, then runs CMD under a reaper.
set -euo pipefail
state=$1
shift

# A private /run also hides the machine's own libvirt.
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mount --bind -o X-mount.mkdir "$state" /run/lab

# The last route delivers Service addresses to the lab's own processes, in place of kube-proxy.
ip -batch - <<'LINKS'
link set lo up
link add br0 address 02:00:00:00:00:01 type bridge
address add 192.0.2.1/24 dev br0
address add 2001:db8::1/64 dev br0 nodad
link set br0 up
route add local 10.96.0.0/12 dev lo src 192.0.2.1
LINKS

exec /run/lab/cache/host-packages/root/usr/bin/tini-static -- "$@"
