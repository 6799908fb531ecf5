package terminal

import (
	"fmt"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
)

// kit is the command-line baseline of a hosted CI runner, less Docker and
// language tool caches.
const kit = `
	acl bash-completion bc ca-certificates file gawk jq less locales nano parallel procps psmisc lsof
	ripgrep sqlite3 sudo time tree tzdata vim-tiny xxd
	curl wget aria2 git git-lfs openssh-client rsync socat netcat-openbsd bind9-dnsutils
	iproute2 iputils-ping net-tools netbase gnupg openssl
	build-essential autoconf automake bison flex libtool m4 patchelf pkg-config fakeroot shellcheck
	libffi-dev libsqlite3-dev libssl-dev libyaml-dev zlib1g-dev
	python3 python3-dev python3-pip python3-venv python-is-python3
	7zip brotli bzip2 lz4 pigz unzip xz-utils zip zstd`

// The machine is disposable, so pip may install outside a virtual environment.
var script = fmt.Sprintf(`echo '%[1]s ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/%[1]s
chmod 440 /etc/sudoers.d/%[1]s
printf '[global]\nbreak-system-packages = true\n' >/etc/pip.conf
git config --system init.defaultBranch main
`, guest.User)

// Recipe implements surface.Surface.
func (Surface) Recipe() pack.Recipe {
	return pack.Recipe{Revision: "tools-v1", Packages: strings.Fields(kit), Script: script, Workload: preload}
}
