#!/usr/bin/env bash
# Usage: dist.sh BIN VERSION. Writes a release archive and its checksum to dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$1
name="rigs-$2-$(go env GOOS)-$(go env GOARCH)"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p dist "$stage/$name"
cp -R "$bin/rig" "$bin/rig-guest" README.md docs "$stage/$name"
tar --create --gzip --owner 0 --group 0 --sort name --file "dist/$name.tar.gz" --directory "$stage" "$name"
(cd dist && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "dist/$name.tar.gz"
