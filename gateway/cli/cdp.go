package cli

import (
	"context"

	"github.com/rigs/rigs/gateway/schema"
)

type cdpCmd struct {
	Remote
	Rig rigID   `arg:"" help:"The Chromium rig's id."`
	TTL Seconds `env:"-" default:"1h" placeholder:"TIME" help:"How long the link and its connections work, up to 24h (${default})."`
}

func (c *cdpCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	link, err := gateway.Link(ctx, string(c.Rig), schema.LinkRequest{Lane: schema.LaneCDP, TTLS: c.TTL.Whole()})
	if err != nil {
		return err
	}
	return g.Print(link, link.URL)
}
