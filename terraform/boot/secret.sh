#!/usr/bin/env bash
# Usage: secret.sh ID. Prints a secret, waiting until it has a value.
set -euo pipefail

until aws secretsmanager get-secret-value --secret-id "$1" --query SecretString --output text; do sleep 10; done
