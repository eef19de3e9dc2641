#!/usr/bin/env bash
# in-cgroup.sh CMD...: runs CMD with a new cgroup as the root of its cgroup namespace, so that a
# systemd under it manages nothing of the machine's. Removes that cgroup afterwards.
set -euo pipefail

hierarchy=$(findmnt --types cgroup2 --first-only --noheadings --output TARGET) ||
  { echo 'a host with systemd needs a mounted cgroup2 hierarchy' >&2; exit 1; }
parent=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)

# A cgroup that nobody has locked was left by a lab that was killed.
exec 8<"$parent"
flock 8
find "$parent" -maxdepth 1 -name 'caplv-lab.*' -exec flock --nonblock {} find {} -type d -delete \;
cgroup=$(mktemp -d "$parent/caplv-lab.XXXXXX")
chmod 755 "$cgroup"
exec 9<"$cgroup"
flock 9
exec 8<&-

trap 'find "$cgroup" -type d -delete' EXIT
(
  echo 0 >"$cgroup/cgroup.procs"
  exec setpriv --pdeathsig KILL unshare --cgroup "$@" 9<&-
)
