#!/bin/sh
# Stands before ssh and ssh-keygen in the image. They refuse to run, or to check a host's key,
# unless an account has exactly the process's UID and GID, and a pod may be given any.
set -eu
accounts=/dev/shm/caplv-passwd
if [ ! -e "$accounts" ]; then
  echo "caplv:x:$(id -u):$(id -g)::/:/bin/sh" >"$accounts.$$"
  mv "$accounts.$$" "$accounts"
fi
export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD="$accounts" NSS_WRAPPER_GROUP=/etc/group
exec "/usr/bin/${0##*/}" "$@"
