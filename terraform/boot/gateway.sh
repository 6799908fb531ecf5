#!/usr/bin/env bash
# Runs a gateway, with secrets that never touch the disk.
set -euo pipefail

RIG_SECRET=$(/opt/rigs/secret.sh "$GATEWAY_SECRET_ID")
RIG_OPERATOR_TOKEN=$(/opt/rigs/secret.sh "$OPERATOR_TOKEN_ID")
RIG_REDIS=rediss://:$(/opt/rigs/secret.sh "$REDIS_PASSWORD_ID")@$REDIS_ADDRESS
export RIG_SECRET RIG_OPERATOR_TOKEN RIG_REDIS
exec rig gateway
