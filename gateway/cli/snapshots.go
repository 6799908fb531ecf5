package cli

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type forkCmd struct {
	Remote
	Rig   rigID `arg:"" help:"The rig's id."`
	Count int   `short:"n" default:"1" help:"How many copies to make."`
}

func (c *forkCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	children, err := gateway.Fork(ctx, string(c.Rig), c.Count)
	if err != nil {
		return err
	}
	var ids []string
	for _, child := range children {
		ids = append(ids, child.ID)
	}
	return g.Print(schema.RigList{Rigs: children}, ids...)
}

type familyCmd struct {
	Remote
	Rig rigID `arg:"" help:"The id of any rig in the family."`
}

func (c *familyCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	rigs, err := client.Collect(gateway.Family(ctx, string(c.Rig)))
	if err != nil {
		return err
	}
	return g.Print(schema.RigList{Rigs: rigs}, Table("ID PARENT PHASE CREATED", rigs, func(r rig.Rig) []any {
		return []any{r.ID, r.Parent, r.Phase, r.CreatedAt}
	}))
}

type snapshotCmd struct {
	Ls   snapshotLsCmd   `cmd:"" default:"withargs" help:"List snapshots."`
	Save snapshotSaveCmd `cmd:"" help:"Save a rig and print the snapshot's id."`
	Rm   snapshotRmCmd   `cmd:"" help:"Delete snapshots."`
}

type snapshotLsCmd struct{ Remote }

func (c *snapshotLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	snapshots, err := client.Collect(gateway.Snapshots(ctx))
	if err != nil {
		return err
	}
	return g.Print(schema.SnapshotList{Snapshots: snapshots}, Table("ID NAME KIND RIG SIZE CREATED EXPIRES", snapshots, func(s schema.Snapshot) []any {
		return []any{s.ID, s.Name, s.Model(), s.RigID, humanize.IBytes(uint64(s.Bytes)), s.CreatedAt, s.ExpiresAt}
	}))
}

type snapshotSaveCmd struct {
	Remote
	Rig  rigID   `arg:"" help:"The rig's id."`
	Name string  `arg:"" optional:"" help:"A name to open it by."`
	TTL  Seconds `env:"-" placeholder:"TIME" help:"Delete it after this long, such as 48h. By default, 30 days."`
}

func (c *snapshotSaveCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	saved, err := gateway.TakeSnapshot(ctx, string(c.Rig), schema.SnapshotRequest{Name: c.Name, TTLS: c.TTL.Whole()})
	if err != nil {
		return err
	}
	return g.Print(saved, saved.ID)
}

type snapshotRmCmd struct {
	Remote
	Snapshots []savedRef `arg:"" name:"snapshot" help:"Their ids or names."`
}

func (c *snapshotRmCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	return deleteSaved(ctx, g, c.Snapshots, gateway.Snapshot, gateway.DeleteSnapshot, func(s schema.Snapshot) string { return s.ID })
}
