#!/usr/bin/env bash
# Usage: install.sh UNIT... Installs the release on a new instance, and starts the units.
set -euo pipefail
set -a
# shellcheck source=/dev/null
source /etc/rigs/environment
set +a

archive=$(mktemp)
trap 'rm -f "$archive"' EXIT
# A new role can take a while to reach S3.
until aws s3 cp --only-show-errors "$RELEASE_URL" "$archive"; do sleep 10; done
sha256sum --check --quiet <<<"$RELEASE_SHA256  $archive"
tar --extract --gzip --file "$archive" --directory /usr/local/bin --strip-components 1 --wildcards --no-wildcards-match-slash '*/rig' '*/rigd' '*/rig-guest'

# Unlike a system user, this one gets the subordinate ids that building a pack needs.
useradd --create-home --home-dir /var/lib/rigs --shell /usr/sbin/nologin --groups kvm rigs
systemctl daemon-reload
systemctl enable --now --no-block "$@"
