#!/usr/bin/env bash
# host.sh system|session FUNCTION [ARGUMENT...]: what the fault campaign does on a host, as root.
set -euo pipefail
mode=$1
shift

if [ "$mode" = system ]; then
  owner=(env)
  images=/var/lib/libvirt/images config=/etc/libvirt logs=/var/log/libvirt/qemu
  nvram=/var/lib/libvirt/qemu/nvram pid_file=/run/libvirtd.pid
else
  owner=(runuser -u caplv -- env XDG_RUNTIME_DIR=/run/user/1000)
  images=/home/caplv/images config=/home/caplv/.config/libvirt logs=/home/caplv/.cache/libvirt/qemu/log
  nvram=$config/qemu/nvram pid_file=/run/user/1000/libvirt/libvirtd.pid
fi
small=/srv/small

ask() { "${owner[@]}" virsh --quiet "$@" >/dev/null; }

define() {
  echo "<domain type='qemu'><name>$1</name><memory>32768</memory><os><type>hvm</type></os></domain>" >/tmp/domain.xml
  ask define /tmp/domain.xml
}

# Adds the pool that fills, and strangers' things under names like those of the first machines.
furnish() {
  mount -t tmpfs -o size=48m,X-mount.mkdir tmpfs "$small"
  "${owner[@]}" mkdir -p "$small/pool" "$logs" "$nvram" /tmp/theirs
  ask "pool-define-as small dir --target $small/pool; pool-autostart small; pool-start small"
  ask 'pool-define-as faults-lab-m1-pool-theirs dir --target /tmp/theirs; pool-start faults-lab-m1-pool-theirs'
  for number in 1 2 3; do
    stem=faults-m$number-0123456789abcdef
    for file in {"$images","$small/pool"}/"$stem"-{root.qcow2,seed.img,disk-data.qcow2} \
      "$images/faults-lab-m$number.qcow2" "$logs/$stem-console.log" "$nvram/faults-lab-m$number-theirs_VARS.fd"; do
      echo "$file" | tee -a /root/theirs | "${owner[@]}" tee "$file" >/dev/null
    done
  done
  define faults-lab-taken
  define faults-lab-m1-theirs
  ask 'start faults-lab-m1-theirs; pool-refresh default; pool-refresh small'
  printf '%s\n' "$config"/{qemu/faults-lab-{taken,m1-theirs},storage/{default,small,faults-lab-m1-pool-theirs}}.xml >>/root/theirs
}

# A line for each thing of a stranger's, which changes if the thing is touched.
strangers() {
  while read -r file; do
    echo "$file $(stat -c '%i %a %U %y' "$file" 2>&1) $(cksum "$file" 2>&1)"
  done </root/theirs
  # libvirt gives a base image to QEMU's account, so only its content counts.
  cksum "$images/blank.qcow2" 2>&1 || true
  echo "the running domain $(pgrep -f '^/usr/bin/qemu.* guest=faults-lab-m1-theirs,') is $("${owner[@]}" virsh domstate faults-lab-m1-theirs 2>&1 | xargs)"
}

# What a machine could leave beyond what snapshot.sh lists.
extras() {
  find "$small/pool" -mindepth 1 -printf 'volume %p\n'
  find /sys/class/net -mindepth 1 -printf 'link %f\n'
  pgrep -x virt-ssh-helper | sed '1d; s/^/ssh session /' || true
}

# Removes the staged image and its markers, so that it is staged again.
unstage() {
  rm -f "$images"/{staged.raw,caplv-*}
  ask pool-refresh default || true
}

libvirtd_pid() {
  # A session daemon runs only once the controller has connected again.
  ask uri
  cat "$pid_file"
}

sshd_pids() {
  local pids
  pids=$(</run/sshd.pid)
  for _ in connections sessions; do
    pids=$(pgrep -d, -x -P "$pids" sshd || true),$pids
    pids=${pids#,}
  done
  tr , '\n' <<<"$pids" | sort -u
}

# end SIGNAL PID...: any of them may have ended by itself.
end() {
  kill "-$1" "${@:2}" 2>/dev/null || true
  for pid in "${@:2}"; do tail --pid="$pid" -s 0.05 -f /dev/null; done
}

# freeze SECONDS PID...
freeze() {
  kill -STOP "${@:2}" 2>/dev/null || true
  sleep "$1"
  kill -CONT "${@:2}" 2>/dev/null || true
}

restart_libvirt() {
  end "$2" "$(libvirtd_pid)"
  sleep "$1"
  [ "$mode" = session ] || lab-start libvirtd
}

freeze_libvirt() { freeze "$1" "$(libvirtd_pid)"; }

restart_sshd() {
  mapfile -t pids < <(sshd_pids)
  end KILL "${pids[@]}"
  sleep "$1"
  lab-start sshd
}

freeze_sshd() {
  mapfile -t pids < <(sshd_pids)
  freeze "$1" "${pids[@]}"
}

# fill_pool SECONDS KIB: leaves this much free.
fill_pool() {
  head -c 48M /dev/zero >"$small/filler" 2>/dev/null || true
  truncate -s "-${2}K" "$small/filler"
  sleep "$1"
  rm "$small/filler"
}

"$@"
