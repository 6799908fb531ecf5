package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/surface/terminal"
)

// layered is a folder of a container that is on an overlay, as a rig's files are. The
// rest are straight on the host's disk.
const layered = "/mnt"

// bundle is a folder from which runc runs the terminal's files.
type bundle string

// newBundle has runc's stock settings, but for what change makes of them.
func (b *bench) newBundle(ctx context.Context, change func(*specs.Spec)) (bundle, error) {
	built, err := packs.Pack(ctx, terminal.Surface{}.Recipe(), logStep)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.scratch, "bundle")
	unpack := pack.Tool{Argv: []string{"sh", "-ec",
		`[ -d "$1" ] || { mkdir -p "$1/rootfs"; tar -xf "$2" --exclude='./dev/*' -C "$1/rootfs"; }; rm -f "$1/config.json"; runc spec --bundle "$1"`,
		"sh", dir, built.RootTar()}}
	if err := unpack.Run(ctx); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "config.json")
	var config specs.Spec
	content, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(content, &config)); err != nil {
		return "", err
	}
	config.Process.Terminal = false
	change(&config)
	content, err = json.Marshal(config)
	return bundle(dir), errors.Join(err, os.WriteFile(path, content, 0o600))
}

func (b bundle) runc(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "runc", append([]string{"--root", filepath.Join(string(b), "state")}, args...)...)
}

// runcExec prepares a `runc exec` in a running container.
type runcExec func(argv ...string) *exec.Cmd

// withContainer runs work beside an idle container whose root can be written.
func (b *bench) withContainer(ctx context.Context, work func(runcExec) error) error {
	var layers []string
	for _, layer := range []string{"lowerdir", "upperdir", "workdir"} {
		dir, err := os.MkdirTemp(b.scratch, layer)
		if err != nil {
			return err
		}
		layers = append(layers, layer+"="+dir)
	}
	from, err := b.newBundle(ctx, func(config *specs.Spec) {
		config.Process.Args, config.Root.Readonly = []string{"sleep", "3600"}, false
		config.Mounts = append(config.Mounts, specs.Mount{Destination: layered, Type: "overlay", Source: "overlay", Options: append(layers, "volatile")})
	})
	if err != nil {
		return err
	}
	name := fmt.Sprintf("rigs-bench-%d", os.Getpid())
	if err := from.runc(ctx, "run", "--detach", "--bundle", string(from), name).Run(); err != nil {
		return fmt.Errorf("start a container: %w", err)
	}
	err = work(func(argv ...string) *exec.Cmd { return from.runc(ctx, append([]string{"exec", name}, argv...)...) })
	return errors.Join(err, from.runc(context.WithoutCancel(ctx), "delete", "--force", name).Run())
}
