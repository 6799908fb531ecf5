#!/usr/bin/env bash
# Leaves a fresh join token where new hosts read it. A timer runs this daily.
set -euo pipefail

RIG_OPERATOR_TOKEN=$(/opt/rigs/secret.sh "$OPERATOR_TOKEN_ID")
export RIG_OPERATOR_TOKEN
token=$(rig hosts token create --url "http://127.0.0.1$RIG_LISTEN" --reusable --ttl 72h)
printf %s "$token" | aws secretsmanager put-secret-value --secret-id "$JOIN_TOKEN_ID" --secret-string file:///dev/stdin >/dev/null
