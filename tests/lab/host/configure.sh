#!/usr/bin/env bash
# Runs once inside the Debian root, and turns it into a libvirt host with the account `caplv`.
set -euo pipefail

useradd --create-home --shell /bin/bash --uid 1000 --groups libvirt --password '*' caplv
: >/etc/resolv.conf
printf '127.0.0.1 localhost\n::1 localhost\n' >/etc/hosts

# Each host makes its own keys at boot, except the RSA key, which takes too long.
rm /etc/ssh/ssh_host_{ecdsa,ed25519}_key{,.pub}
cat >/etc/ssh/sshd_config.d/lab.conf <<'CONF'
AuthorizedKeysFile /etc/ssh/authorized_keys .ssh/authorized_keys
PasswordAuthentication no
DisableForwarding yes
# What pam_systemd would set.
Match User caplv
  SetEnv XDG_RUNTIME_DIR=/run/user/1000
Match all
CONF

cat >>/etc/libvirt/libvirtd.conf <<'CONF'
auth_unix_ro = "none"
auth_unix_rw = "none"
unix_sock_group = "libvirt"
unix_sock_rw_perms = "0770"
CONF
printf 'max_core = 0\ncgroup_controllers = []\n' >>/etc/libvirt/qemu.conf
# One emulator fewer for libvirt to probe.
rm /usr/bin/qemu-system-i386

# Session mode.
chmod u+s /usr/lib/qemu/qemu-bridge-helper
mkdir -p /etc/qemu /var/lib/systemd/linger
echo 'allow br0' >/etc/qemu/bridge.conf
touch /var/lib/systemd/linger/caplv
install -d -o caplv -g caplv -m 700 /run/user/1000
as_caplv() { runuser -u caplv -- env XDG_RUNTIME_DIR=/run/user/1000 "$@"; }
as_caplv sh -c 'mkdir -p ~/images ~/.config/libvirt && echo "max_core = 0" >~/.config/libvirt/qemu.conf'

# Asking for capabilities fills the cache that saves every later daemon its probe of QEMU.
prepare() { echo "pool-define-as default dir --target $1; pool-autostart default; capabilities"; }
libvirtd --daemon
virsh "$(prepare /var/lib/libvirt/images)" >/dev/null
as_caplv virsh "$(prepare /home/caplv/images)" >/dev/null

qemu-img create -q -f qcow2 /usr/local/share/blank.qcow2 64M

cat >/usr/local/sbin/lab-start <<'SCRIPT'
#!/bin/sh -e
# lab-start DAEMON...: starts sshd, virtlogd or libvirtd, logging to /var/log/DAEMON.log.
for daemon; do
  log=/var/log/$daemon.log
  case $daemon in
    sshd) /usr/sbin/sshd -E "$log" ;;
    *) LIBVIRT_LOG_OUTPUTS=3:file:$log "$daemon" --daemon ;;
  esac
done
SCRIPT
chmod +x /usr/local/sbin/lab-start
