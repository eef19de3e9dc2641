#!/usr/bin/env bash
# Lets a host's sshd take many logins at once, with a key exchange that costs little.
set -euo pipefail

printf 'MaxStartups 1000\nKexAlgorithms curve25519-sha256\n' >/etc/ssh/sshd_config.d/crowds.conf
pid=$(</run/sshd.pid)
kill "$pid"
tail --pid="$pid" --sleep-interval=0.01 --follow /dev/null
lab-start sshd
until nc -z localhost 22; do sleep 0.01; done
