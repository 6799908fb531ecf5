package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

type imageCmd struct {
	Build imageBuildCmd `cmd:"" help:"Build the packs and snapshots that are missing."`
	Ls    imageLsCmd    `cmd:"" help:"List the cache."`
	Rm    imageRmCmd    `cmd:"" help:"Remove entries from the cache."`

	Export imageExportCmd `cmd:"" help:"Write the desktop as a qcow2 file, to change and import."`
	Import imageImportCmd `cmd:"" help:"Make a qcow2 file the image of the workspace's desktops."`
	Reset  imageResetCmd  `cmd:"" help:"Delete the imported image, and return to the default desktop."`
}

type imageBuildCmd struct {
	hostFlags
	Models []string `arg:"" optional:"" name:"model" help:"What to build, such as terminal. By default, everything."`
}

func (c *imageBuildCmd) Run(ctx context.Context, g *cli.Globals) (err error) {
	models, err := findModels(c.Models)
	if err != nil {
		return err
	}
	options, err := c.options(g)
	if err != nil {
		return err
	}
	host, err := shim.New(ctx, options, cli.Progress)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	if !host.RunsMachines() {
		return errors.New("no backend can run machines on this host, and phones need no build; see `rig doctor`")
	}
	for _, model := range models {
		if err := host.Prepare(ctx, model, cli.Progress); err != nil {
			return fmt.Errorf("build %s: %w", model, err)
		}
		if err := g.Print(map[string]string{"ready": model.String()}, model.String()+" is ready"); err != nil {
			return err
		}
	}
	return nil
}

func findModels(names []string) ([]rig.Model, error) {
	all := shim.Models()
	if len(names) == 0 {
		return all, nil
	}
	var models []rig.Model
	for _, name := range names {
		i := slices.IndexFunc(all, func(model rig.Model) bool { return strings.EqualFold(model.String(), name) })
		if i < 0 {
			return nil, fmt.Errorf("%q has no recipe; choose from %v", name, all)
		}
		models = append(models, all[i])
	}
	return models, nil
}

type imageLsCmd struct{ packFlags }

func (c *imageLsCmd) Run(g *cli.Globals) error {
	images, err := pack.NewStore(string(c.PackDir)).List()
	if err != nil {
		return err
	}
	return g.Print(map[string]any{"images": images}, cli.Table("NAME SIZE USED", images, func(image pack.Info) []any {
		return []any{image.Name, humanize.IBytes(uint64(image.Bytes)), image.UsedAt}
	}))
}

type imageRmCmd struct {
	packFlags
	Names []string `arg:"" name:"name" help:"Names from 'rig image ls'."`
}

func (c *imageRmCmd) Run(g *cli.Globals) error {
	store := pack.NewStore(string(c.PackDir))
	for _, name := range c.Names {
		if err := store.Remove(name); err != nil {
			return err
		}
		if err := g.Print(map[string]string{"removed": name}, name); err != nil {
			return err
		}
	}
	return nil
}
