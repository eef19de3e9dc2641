#!/usr/bin/env bash
# plug-in.sh NUMBER CMD...: joins a new network namespace to the lab's bridge, then runs CMD.
# Runs as PID 1 of the host while /proc is still the lab's, so the file `pid` gets the lab's number for it.
set -euo pipefail
number=$1
shift

read -r pid _ </proc/self/stat
echo "$pid" >pid
hostname "host$number"
# The kernel frees an earlier boot's link in its own time, so no name is used twice.
link=h$number-$RANDOM
nsenter --net=/proc/1/ns/net ip -batch - <<LINKS
link add $link type veth peer name eth0 netns 1
link set $link master br0 up
LINKS
# A bridge with no address of its own would change it with every guest.
ip -batch - <<LINKS
link set lo up
link add br0 address $(printf '02:00:00:00:00:%02x' "$number") type bridge
link set eth0 master br0 up
address add 192.0.2.$number/24 dev br0
address add 2001:db8::$number/64 dev br0 nodad
link set br0 up
LINKS
exec "$@"
