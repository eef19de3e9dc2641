#!/bin/sh
# Prints the guest's network on its console as one line of JSON, again and again for two minutes.
for _ in $(seq 60); do
  printf '\nnetwork {"links": %s, "routes": %s, "rules4": %s, "rules6": %s, "dns": "%s"}\n' \
    "$(/sbin/ip -j -d address)" "$(/sbin/ip -j route show table all)" \
    "$(/sbin/ip -j -4 rule)" "$(/sbin/ip -j -6 rule)" \
    "$(grep -E '^(DNS|DOMAINS)=' /run/systemd/netif/state | xargs)" >/dev/console
  sleep 2
done
