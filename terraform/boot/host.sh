#!/usr/bin/env bash
# Builds the packs, then runs a shim that is named after its instance.
set -euo pipefail

rig image build

read -r address _ < <(hostname --all-ip-addresses)
RIG_ADVERTISE=$address$RIG_LINK_LISTEN
RIG_NAME=$(</var/lib/cloud/data/instance-id)
RIG_MEMORY_BUDGET=$(awk '$1 == "MemTotal:" { print int($2 / 1024 * 0.85) }' /proc/meminfo)
RIG_JOIN_TOKEN=$(/opt/rigs/secret.sh "$JOIN_TOKEN_ID")
export RIG_ADVERTISE RIG_NAME RIG_MEMORY_BUDGET RIG_JOIN_TOKEN
exec rig shim
