package pack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
)

const (
	// customLabel starts the names of the packs that belong to a workspace.
	customLabel = "custom-"
	// envName holds the image's variables, with a NUL between them.
	envName     = "env"
	maxEnvBytes = 64 << 10
	// FetchLimit bounds an import, or a pull with its warming, even under emulation.
	FetchLimit = 2 * time.Hour
)

func withFetchLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, FetchLimit, fmt.Errorf("it took more than %v", FetchLimit))
}

// Base is a registry image that a recipe is laid on.
type Base struct {
	Reference string
	// Workspace is the only one that the pack serves, or empty for a host's default.
	Workspace string
	// Key seals a workspace's pack in the archive.
	Key sealed.Key
	// Needs are programs. An image that has them all is spared the recipe's
	// packages, and gets only Extras, where it has apt.
	Needs, Extras []string
	// Folders are those that the recipe's script expects of its packages.
	Folders []string
	// Mirrors is the allowlist of the machine that installs the packages.
	Mirrors []string
}

// Warmer turns a pulled image into a pack's root file system, inside a machine.
type Warmer struct {
	// Script is what it runs, which is part of the pack's key.
	Script string
	// Run boots seed, and writes its root to w as a tar archive.
	Run func(ctx context.Context, seed Pack, w io.Writer, progress Progress) error
}

// Pulled gives the pack of a recipe on a registry image, building it on first use.
func (s *Store) Pulled(ctx context.Context, recipe Recipe, base Base, transport http.RoundTripper, warmer Warmer, progress Progress) (Pack, error) {
	reference, err := oci.ParseReference(base.Reference)
	if err != nil {
		return Pack{}, rig.FieldError("image", "%v", err)
	}
	label, keyed := recipe.Revision, base
	if keyed.Reference = reference.String(); base.Workspace != "" {
		label = customLabel + label
	}
	keyed.Key = ""
	key := Key(label, keyed, s.Arch, warmer.Script, recipe.Packages, recipe.Script)
	p, err := s.ensurePack(ctx, key, recipe, progress, s.sharing(ctx, base, key, func(dir string, progress Progress) error {
		ctx, cancel := withFetchLimit(ctx)
		defer cancel()
		// The seed has no private ports and no devices, as nothing of the recipe runs yet.
		seed := Pack{Store: s.within(filepath.Join(dir, "seed"), nil)}
		defer os.RemoveAll(seed.dir)
		step := func(verb string) Progress {
			return func(step string) { progress(verb + " " + base.Reference + ": " + step) }
		}
		step("pulling")("starting")
		err := flatten(seed.dir, func(tree *oci.Tree) error {
			env, err := oci.Pull(ctx, reference, s.Arch, transport, tree, step("pulling"))
			return errors.Join(err, saveEnv(dir, env))
		})
		if err != nil {
			return fmt.Errorf("pull %s: %.600w", base.Reference, err)
		}
		err = flatten(dir, func(tree *oci.Tree) error {
			return applyWritten(tree, func(w io.Writer) error { return warmer.Run(ctx, seed, w, step("warming")) })
		})
		if err != nil {
			return fmt.Errorf("warm %s: %w", base.Reference, err)
		}
		return nil
	}))
	if err == nil {
		p.Env, err = loadEnv(p.dir)
	}
	return p, err
}

// flatten writes the root archive in dir from the layers that fill applies.
func flatten(dir string, fill func(*oci.Tree) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	spool, err := createBounded(filepath.Join(dir, "spool"))
	if err != nil {
		return err
	}
	defer os.Remove(spool.file.Name())
	defer spool.file.Close()
	tree := oci.NewTree(spool)
	if err := fill(tree); err != nil {
		return err
	}
	archive, err := createBounded(filepath.Join(dir, rootTar))
	if err != nil {
		return err
	}
	return errors.Join(tree.WriteRoot(archive), archive.file.Close())
}

// applyWritten lays what write produces on the tree.
func applyWritten(tree *oci.Tree, write func(io.Writer) error) error {
	r, w := io.Pipe()
	applied := make(chan error)
	go func() {
		err := tree.Apply(r)
		r.CloseWithError(err)
		applied <- err
	}()
	err := write(w)
	w.CloseWithError(err)
	if refused := <-applied; err == nil {
		return refused
	}
	return err
}

func saveEnv(dir string, env []string) error {
	text := strings.Join(env, "\x00")
	if len(text) > maxEnvBytes {
		return fmt.Errorf("the image sets more than %d KiB of variables", maxEnvBytes>>10)
	}
	return os.WriteFile(filepath.Join(dir, envName), []byte(text), 0o600)
}

func loadEnv(dir string) (rig.Env, error) {
	text, err := os.ReadFile(filepath.Join(dir, envName))
	env := rig.Env{}
	for entry := range strings.SplitSeq(string(text), "\x00") {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "", "HOME", "USER", "LOGNAME": // Commands run as the guests' user, not the image's.
		case "PATH":
			env[name] = guest.Home + "/.local/bin:" + value
		default:
			env[name] = value
		}
	}
	return env, err
}
