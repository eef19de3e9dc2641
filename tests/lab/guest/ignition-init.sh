#!/bin/sh
# The whole operating system of the Ignition guest. It stands in for CoreOS's initramfs: it runs
# Ignition on the platform that the kernel's command line names, then /etc/lab.sh if Ignition wrote one.
export PATH=/sbin:/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t tmpfs run /run
# Read-only, which tells networkd not to wait for udev.
mount -t sysfs -o ro sys /sys
mkdir -p /run/ignition /run/systemd

platform=$(sed -n 's/.*ignition\.platform\.id=\([^ ]*\).*/\1/p' /proc/cmdline)
stage() {
  ignition --platform "${platform:-qemu}" --stage "$1" --root / --log-to-stdout >/run/log 2>&1 ||
    { tail /run/log && echo "Ignition failed in $1"; }
}
read -r started _ </proc/uptime
stage fetch-offline
read -r fetched _ </proc/uptime
cat /sys/firmware/qemu_fw_cfg/by_name/opt/com.coreos/config/raw >/dev/null 2>&1
read -r copied _ </proc/uptime
echo "Ignition began at $started, had its config at $fetched, and cat had it at $copied s"
stage files

/sbin/systemd-networkd &
[ ! -e /etc/lab.sh ] || sh /etc/lab.sh
while true; do sleep 3600; done
