package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/profile"
)

type profileCmd struct {
	Ls     profileLsCmd     `cmd:"" default:"withargs" help:"List profiles."`
	Save   profileSaveCmd   `cmd:"" help:"Save a browser's cookies and storage, and print the profile's id."`
	Import profileImportCmd `cmd:"" help:"Make a profile of Playwright's storageState."`
	Export profileExportCmd `cmd:"" help:"Print a profile as Playwright's storageState."`
	Rm     profileRmCmd     `cmd:"" help:"Delete profiles."`
}

type profileLsCmd struct{ Remote }

func (c *profileLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	list, err := gateway.Profiles(ctx)
	if err != nil {
		return err
	}
	return g.Print(list, Table("ID NAME COOKIES ORIGINS SIZE SAVED BY", list.Profiles, func(p schema.Profile) []any {
		return []any{p.ID, p.Name, p.Cookies, p.Origins, humanize.IBytes(uint64(p.Bytes)), p.SavedAt, p.SavedBy}
	}))
}

type profileNaming struct {
	Name    string `arg:"" help:"A name to open it by."`
	Replace bool   `env:"-" help:"Overwrite the profile of that name."`
}

type profileSaveCmd struct {
	Remote
	Rig rigID `arg:"" help:"The browser's id."`
	profileNaming
}

func (c *profileSaveCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	saved, err := gateway.SaveProfile(ctx, string(c.Rig), schema.ProfileRequest(c.profileNaming))
	if err != nil {
		return err
	}
	return g.Print(saved, saved.ID)
}

type profileImportCmd struct {
	Remote
	profileNaming
	File *os.File `arg:"" help:"The file, or - for standard input."`
}

func (c *profileImportCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	state, err := readInput(ctx, c.File, profile.MaxFileBytes)
	if err != nil {
		return fmt.Errorf("read %s: %w", c.File.Name(), err)
	}
	saved, err := gateway.ImportProfile(ctx, schema.ProfileRequest(c.profileNaming), state)
	if err != nil {
		return err
	}
	if saved.Note != "" {
		Note("%s", saved.Note)
	}
	return g.Print(saved, saved.ID)
}

type profileExportCmd struct {
	Remote
	Profile savedRef `arg:"" help:"Its id or name."`
}

func (c *profileExportCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	state, err := gateway.ExportProfile(ctx, string(c.Profile))
	if err == nil {
		_, err = fmt.Printf("%s\n", state)
	}
	return err
}

type profileRmCmd struct {
	Remote
	Profiles []savedRef `arg:"" name:"profile" help:"Their ids or names."`
}

func (c *profileRmCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	return deleteSaved(ctx, g, c.Profiles, gateway.Profile, gateway.DeleteProfile, func(p schema.Profile) string { return p.ID })
}
