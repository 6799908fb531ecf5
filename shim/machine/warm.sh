#!/usr/bin/env bash
# Makes a registry image fit for rigs. It runs as root in the image, and takes
# its orders from RIG_* variables. A line that starts with "step: " is progress.
set -eu
export DEBIAN_FRONTEND=noninteractive
read -ra needs <<<"$RIG_NEEDS"
read -ra packages <<<"$RIG_PACKAGES"
read -ra extras <<<"$RIG_EXTRAS"
read -ra folders <<<"$RIG_FOLDERS"
read -ra mirrors <<<"$RIG_MIRRORS"

has() { command -v "$1" >/dev/null; }

lacking() {
	local program
	for program; do
		has "$program" || printf ' %s' "$program"
	done
}

require() {
	local missing
	missing=$(lacking "$@")
	if [[ $missing ]]; then
		echo "the image lacks$missing, which apt did not supply; rebuild the image with that, or on Debian or Ubuntu"
		exit 1
	fi
}

# put_first FILE LINE makes the user the one that its id names, whoever else has it.
put_first() {
	local line kept=
	touch "$1"
	while IFS= read -r line || [[ $line ]]; do
		[[ $line == "$RIG_USER":* ]] || kept+=$line$'\n'
	done <"$1"
	printf '%s\n%s' "$2" "$kept" >"$1"
}

# A workspace's own base may be of a release that has only some of the packages.
keep_available() {
	local name available kept=()
	available=$'\n'$(apt-cache pkgnames)$'\n'
	for name in "${packages[@]}"; do
		if [[ $available == *$'\n'$name$'\n'* ]]; then
			kept+=("$name")
		else
			echo "step: leaving out $name, which its mirrors lack"
		fi
	done
	packages=("${kept[@]}")
}

# An image's other sources are out of reach, and an old release's are gone. A mirror
# that is merely down must not leave a pack without its packages for good.
update_reachable() {
	local line mirror failed='Failed to fetch http://([^/]+)/'
	while IFS= read -r line; do
		[[ $line =~ $failed && $line != *' 404 '* ]] || continue
		for mirror in "${mirrors[@]}"; do
			# shellcheck disable=SC2053 # a mirror may be a pattern
			if [[ ${BASH_REMATCH[1]} == $mirror ]]; then
				echo "$line"
				exit 1
			fi
		done
	done <<<"$(LC_ALL=C apt-get update -q -o Acquire::Retries=3 2>&1)"
}

install_packages() {
	echo "step: reading the package lists"
	if [[ $RIG_CUSTOM ]]; then
		update_reachable
		keep_available
	else
		apt-get update -qq -o Acquire::Retries=3 --error-on=any
	fi
	((${#packages[@]})) || return 0
	echo "step: installing ${#packages[@]} packages"
	# No package may start a service.
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod 755 /usr/sbin/policy-rc.d
	apt-get install -qq --no-install-recommends -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
		-o Dpkg::Options::=--force-unsafe-io -o Dpkg::Options::=--force-confold "${packages[@]}"
	apt-get clean
}

require tar mkdir touch chmod chown
put_first /etc/passwd "$RIG_USER:x:$RIG_UID:$RIG_UID::$RIG_HOME:/bin/bash"
put_first /etc/group "$RIG_USER:x:$RIG_UID:"
put_first /etc/shadow "$RIG_USER:*:20000:0:99999:7:::"
mkdir -p "$RIG_HOME" "${folders[@]}"
chown -R "$RIG_UID:$RIG_UID" "$RIG_HOME"

if [[ $RIG_CUSTOM && ! $(lacking "${needs[@]}") ]]; then
	packages=("${extras[@]}")
fi
if has apt-get && ((${#packages[@]})); then
	install_packages
fi
require "${needs[@]}"
bash -ec "$RIG_SCRIPT"
