#!/usr/bin/env bash
# Makes a host's sshd answer for all of $network, with the simulator behind each of those addresses.
set -euo pipefail

ip route add local "${network:?}" dev lo
mkdir /run/simulator
cat >/usr/local/bin/virt-ssh-helper <<'SCRIPT'
#!/bin/sh
address=${SSH_CONNECTION% *}
socket=/run/simulator/${address##* }
[ -S "$socket" ] || exec /usr/bin/virt-ssh-helper "$@"
exec nc -N -U "$socket"
SCRIPT
chmod +x /usr/local/bin/virt-ssh-helper
