#!/usr/bin/env bash
# Runs a command in a network namespace that has nothing but loopback.
# Whatever configures the aws provider runs here, so that it can reach no real cloud.
set -euo pipefail

# Without root it takes a user namespace, and keeps the user's own id.
user=()
((EUID == 0)) || user=(--map-current-user --keep-caps)
PATH=$PATH:/usr/sbin:/sbin exec unshare --net "${user[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
