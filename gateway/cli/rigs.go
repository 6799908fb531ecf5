package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type openCmd struct {
	Remote
	Surface      rig.Surface       `arg:"" optional:"" help:"terminal (the default), computer, browser, mobile or ios."`
	Conversation string            `placeholder:"ID" help:"Reuse this conversation's rig, if it has one."`
	Engine       rig.Engine        `help:"A browser's engine: chromium, firefox or webkit."`
	Backend      string            `placeholder:"NAME" help:"Insist on one backend."`
	Memory       Megabytes         `placeholder:"SIZE" help:"Memory, such as 2GB."`
	VCPUs        int               `name:"vcpus" placeholder:"N" help:"Virtual processors."`
	Disk         Megabytes         `placeholder:"SIZE" help:"Room for writes, such as 20GB."`
	TTL          Seconds           `placeholder:"TIME" help:"Close it after this long, such as 30m."`
	Egress       []string          `placeholder:"HOST" help:"Also allow host, *.host or host:port."`
	Label        map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"Add a label."`
	Env          rig.Env           `mapsep:"none" placeholder:"NAME=VALUE" help:"Set a variable for every command."`
	Image        string            `placeholder:"REFERENCE" help:"Boot this registry image, if the workspace allows it."`
	Secrets      []string          `name:"secret" env:"-" placeholder:"NAME" help:"Lend the terminal a secret from 'rig secret'."`
	Record       bool              `env:"-" help:"Record its screen or terminal, for 'rig replay'."`
	Profile      savedRef          `env:"-" placeholder:"ID|NAME" help:"Open a browser signed in, with this from 'rig profile'."`
	Snapshot     savedRef          `env:"-" placeholder:"ID|NAME" help:"Start as a copy of this, from 'rig snapshot'."`
}

func (c *openCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	request := schema.OpenRequest{
		Surface:        c.Surface,
		Engine:         c.Engine,
		ConversationID: c.Conversation,
		Backend:        c.Backend,
		Labels:         c.Label,
		MemoryMB:       int(c.Memory),
		VCPUs:          c.VCPUs,
		DiskMB:         int(c.Disk),
		TTLS:           c.TTL.Whole(),
		Env:            c.Env,
		Secrets:        c.Secrets,
		Image:          c.Image,
		Snapshot:       string(c.Snapshot),
		Record:         c.Record,
		Profile:        string(c.Profile),
	}
	if c.Surface == "" && c.Profile != "" {
		request.Surface = rig.SurfaceBrowser
	} else if c.Surface == "" && c.Snapshot == "" {
		request.Surface = schema.SurfaceTerminal
	}
	if len(c.Egress) > 0 {
		request.Egress = &schema.Egress{Allow: c.Egress}
	}
	opened, err := gateway.OpenReady(ctx, request, Progress)
	if err != nil {
		return err
	}
	return g.Print(opened, opened.ID)
}

type lsCmd struct {
	Remote
	All          bool              `short:"a" xor:"phase" help:"Include closed and failed rigs."`
	Phase        []rig.Phase       `xor:"phase" help:"Only rigs in this phase."`
	Conversation string            `placeholder:"ID" help:"Only this conversation's rigs."`
	Label        map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"Only rigs with this label."`
}

func (c *lsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	filter := client.Filter{Phases: c.Phase, ConversationID: c.Conversation, Labels: c.Label}
	if !c.All && len(c.Phase) == 0 {
		filter.Phases = rig.OpenPhases()
	}
	rigs, err := client.Collect(gateway.Rigs(ctx, filter))
	if err != nil {
		return err
	}
	return g.Print(schema.RigList{Rigs: rigs}, Table("ID KIND PHASE BACKEND CONVERSATION CREATED LABELS DETAIL", rigs, func(r rig.Rig) []any {
		detail := strings.TrimSpace(string(r.CloseReason) + " " + r.Detail)
		return []any{r.ID, r.Model(), r.Phase, r.Backend, r.ConversationID, r.CreatedAt, pairs(r.Labels, strings.Clone), detail}
	}))
}

type closeCmd struct {
	Remote
	Rigs []rigID `arg:"" name:"rig" help:"The rigs' ids."`
}

func (c *closeCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	var failures error
	for _, id := range c.Rigs {
		closed, err := gateway.Close(ctx, string(id))
		if err == nil {
			err = g.Print(closed, closed.ID)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("close %s: %w", id, err))
		}
	}
	return failures
}
