package pack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

const (
	suite   = "trixie"
	keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
	rootTar = "root.tar"
)

// baseScript adds the guests' user, and drops what was copied from the host.
var baseScript = fmt.Sprintf(`useradd --create-home --uid 1000 --user-group --shell /bin/bash %s
rm -f /etc/hostname /etc/resolv.conf /etc/machine-id
`, guest.User)

var baseOptions = []string{
	"--variant=apt",
	"--dpkgopt=force-unsafe-io",
	"--dpkgopt=path-exclude=/usr/share/doc/*",
	"--dpkgopt=path-include=/usr/share/doc/*/copyright",
	"--dpkgopt=path-exclude=/usr/share/man/*",
	"--dpkgopt=path-include=/usr/share/man/man[1-8]",
	"--dpkgopt=path-exclude=/usr/share/locale/*",
}

// Pack is a built recipe. Backends keep what they derive from it in its Store.
type Pack struct {
	*Store
	Recipe Recipe
	// Env is what a registry image sets for its commands.
	Env rig.Env
	// Import, if set, is the root disk, and there is no RootTar.
	Import *Import
}

// RootTar is the root file system, as a tar archive.
func (p Pack) RootTar() string { return p.Path(rootTar) }

// Pack gives a recipe's pack, building it from Debian's archive on first use.
func (s *Store) Pack(ctx context.Context, recipe Recipe, progress Progress) (Pack, error) {
	key := Key(recipe.Revision, suite, s.Arch, baseOptions, baseScript, recipe.Packages, recipe.Script)
	return s.ensurePack(ctx, key, recipe, progress, s.sharing(ctx, Base{}, key, func(dir string, progress Progress) error {
		if !s.native() {
			return errors.New("building from Debian's archive needs a Linux host of the guests' architecture; use `--images registry`")
		}
		options := append([]string{
			"--include=" + strings.Join(recipe.Packages, ","),
			`--customize-hook=chroot "$1" sh -ec "$RIG_PACK_SCRIPT"`,
		}, baseOptions...)
		return bootstrap(ctx, filepath.Join(dir, rootTar), options, baseScript+recipe.Script, func(step string) {
			progress(fmt.Sprintf("building the %s pack: %s", recipe.Revision, step))
		})
	}))
}

// bootstrap has mmdebstrap write a tar archive from Debian's signed packages.
func bootstrap(ctx context.Context, target string, options []string, script string, progress Progress) error {
	progress("starting")
	return Tool{
		Argv: append([]string{"mmdebstrap", "--keyring=" + keyring, "--format=tar"}, append(options, suite, target)...),
		Env:  []string{"RIG_PACK_SCRIPT=" + script},
		Line: func(line string) {
			// Its steps end in dots; its other notes name paths of the host.
			if step, ok := strings.CutPrefix(line, "I: "); ok && strings.HasSuffix(step, "...") && !strings.Contains(step, "/") {
				progress(strings.TrimSuffix(step, "..."))
			}
		},
	}.Run(ctx)
}
