#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [PATTERN]
# Runs every fuzz target, or those whose "folder FuzzName" matches PATTERN, for
# FUZZTIME each on FUZZWORKERS processes. Go saves a failing input under the
# package's testdata; commit it with the fix.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=$(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w+' certs egressdns gateway shim |
	sed -E 's|/[^/]*:func | |' | sort | grep -E -- "${1:-.}") || {
	echo "no fuzz target matches ${1:-}" >&2
	exit 1
}

failed=()
while read -r folder name; do
	echo "== $folder $name"
	go test -trimpath -run '^$' -fuzz "^$name\$" -fuzztime "${FUZZTIME:-30s}" -fuzzminimizetime 100x \
		-parallel "${FUZZWORKERS:-$(getconf _NPROCESSORS_ONLN)}" "./$folder" </dev/null || failed+=("$folder $name")
done <<<"$targets"

if ((${#failed[@]} > 0)); then
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
fi
