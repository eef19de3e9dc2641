#!/bin/sh
# The whole operating system of the tiny guest.
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
while read -r module; do insmod "/modules/$module"; done </modules/order

# Opened first, so that no press of the power button is missed.
button=$(grep -l 'Power Button' /sys/class/input/event*/device/name | head -n 1 | cut -d/ -f5)
exec 3<"/dev/input/$button"
(dd bs=24 count=1 <&3 >/dev/null 2>&1 && echo "tiny guest is powering off" && poweroff -f) &
echo "tiny guest is up"

mkdir /seed
if mount -t vfat -o ro "$(findfs LABEL=CIDATA)" /seed 2>/dev/null && head -n 1 /seed/user-data | grep -q '^#!'; then
  sh /seed/user-data
fi
while true; do sleep 3600; done
