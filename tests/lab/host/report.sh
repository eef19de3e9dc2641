#!/usr/bin/env bash
# Prints the ends of a host's logs and of its guests' consoles.
find /var/log/{sshd,libvirtd}.log /var/log/libvirt /var/lib/libvirt /home/caplv /run \
  -name '*.log' -size +0 -exec tail --verbose --lines=30 {} + | cat --show-nonprinting | cut -c-300
