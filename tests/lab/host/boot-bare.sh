#!/usr/bin/env bash
# Boots systemd on Debian's packages as they were installed, with an administrator and a strict umask.
set -euo pipefail

if [ ! -e /root/client_key ]; then
  : >/etc/resolv.conf
  printf '127.0.0.1 localhost\n127.0.1.1 %s\n' "$HOSTNAME" >/etc/hosts
  echo "$HOSTNAME" >/etc/hostname
  tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
  # One emulator fewer for libvirt to probe.
  rm /usr/bin/qemu-system-i386

  ssh-keygen -q -N '' -t ed25519 -f /root/client_key
  ssh-keygen -q -N '' -t ed25519 -f /root/admin_key
  useradd --system --create-home --password '*' admin
  install -D -m 644 /root/admin_key.pub ~admin/.ssh/authorized_keys
  printf 'admin ALL=(ALL) NOPASSWD: ALL\nDefaults umask=0077\n' >/etc/sudoers.d/admin
  sed -i 's/^UMASK.*/UMASK 077/' /etc/login.defs
  echo 'session optional pam_umask.so umask=0077' >>/etc/pam.d/common-session

  printf '[Unit]\nAfter=ssh.service systemd-user-sessions.service systemd-logind.service\n[Service]\nExecStart=touch /run/booted\n' \
    >/etc/systemd/system/booted.service
  systemctl --quiet add-wants multi-user.target booted.service
  systemctl --quiet mask console-getty.service timers.target
fi

# As in any container: the machine's kernel settings, modules and clock are out of reach.
mount --bind -o ro /proc/sys /proc/sys
mount -o remount,bind,ro /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-audit_read,-syslog \
  env container=caplv-lab /lib/systemd/systemd
