#!/usr/bin/env bash
# Usage: conda-tools.sh NAME PACKAGE=VERSION...
# Installs conda-forge packages in .tools/NAME, unless they are there, and prints that folder.
set -euo pipefail
cd "$(dirname "$0")/.."

prefix=$PWD/.tools/${1:?usage: conda-tools.sh NAME PACKAGE=VERSION...}
shift
mkdir -p .tools
exec {lock}>"$prefix.lock"
flock "$lock"

if [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]]; then
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is missing, and is needed to install $*; put it on PATH: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
		exit 1
	fi
	echo "installing $* in $prefix" >&2
	rm -rf "$prefix"
	micromamba create --quiet -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
	echo "$*" >"$prefix/.packages"
fi
echo "$prefix"
