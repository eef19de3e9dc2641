#!/usr/bin/env bash
# Starts a host's daemons, and stays until the host is stopped.
set -euo pipefail

if [ ! -e /etc/ssh/ssh_host_ed25519_key ]; then
  ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key
  ssh-keygen -q -N '' -t ecdsa -f /etc/ssh/ssh_host_ecdsa_key
  ssh-keygen -q -N '' -t ed25519 -f /root/client_key
  install -m 644 /root/client_key.pub /etc/ssh/authorized_keys
  tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
  echo "127.0.1.1 $HOSTNAME" >>/etc/hosts
  for pool in /var/lib/libvirt/images /home/caplv/images; do
    cp /usr/local/share/blank.qcow2 "$pool/"
  done
  chown caplv: /home/caplv/images/blank.qcow2
fi

mkdir /run/sshd
install -d -o caplv -g caplv -m 700 /run/user/1000
lab-start sshd virtlogd libvirtd
virsh --quiet pool-info default >/dev/null
touch /run/booted
exec sleep infinity
