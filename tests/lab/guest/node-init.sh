#!/bin/sh
# Finds the Node's root file system. Debian's own initramfs takes many times longer, emulated.
mount -t devtmpfs dev /dev
mount -t proc proc /proc
while read -r module; do insmod "/modules/$module"; done </modules/order
until mount -t ext4 "$(findfs LABEL=root)" /root; do sleep 0.1; done
exec switch_root /root /sbin/init
