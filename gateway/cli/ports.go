package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
)

type portsCmd struct {
	Remote
	Rig    rigID   `arg:"" help:"The terminal's id."`
	Port   uint16  `arg:"" optional:"" help:"Keep this port forwarded, even while nothing listens on it."`
	Domain *string `env:"-" placeholder:"NAME.test" help:"Give PORT a dev domain, or none if empty."`
	LAN    *bool   `name:"lan" env:"-" negatable:"" help:"Share PORT on the local network."`
	Remove bool    `env:"-" help:"Undo all of that for PORT."`
}

func (c *portsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	switch changes := c.Domain != nil || c.LAN != nil; {
	case c.Port == 0 && (changes || c.Remove):
		return errors.New("name the port to change: rig ports RIG PORT")
	case c.Remove && changes:
		return errors.New("--remove cannot go with --domain or --lan")
	case c.Remove:
		err = gateway.ReleasePort(ctx, string(c.Rig), c.Port)
	case c.Port != 0:
		_, err = gateway.SetPort(ctx, string(c.Rig), c.Port, schema.PortChange{Domain: c.Domain, LAN: c.LAN})
	}
	if err != nil {
		return err
	}
	list, err := gateway.Ports(ctx, string(c.Rig))
	if err != nil {
		return err
	}
	return g.Print(list, Table("PORT PROCESS HOST LAN DOMAIN", list.Ports, func(p schema.Port) []any {
		if !p.Listening {
			p.Process = "(not listening)"
		}
		return []any{p.GuestPort, p.Process, optional("localhost:%d", p.HostPort), optional("%d", p.LANPort), optional("%s", p.Domain)}
	}))
}

func optional[T any](format string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(format, *value)
}

type previewCmd struct {
	Remote
	Rig    rigID   `arg:"" help:"The terminal's id."`
	Port   uint16  `arg:"" optional:"" help:"Make a link to this port. By default, list the links."`
	TTL    Seconds `name:"ttl" env:"-" default:"1h" help:"How long the link works, up to 24h."`
	Revoke string  `env:"-" placeholder:"ID" help:"End a link and its connections."`
}

func (c *previewCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	switch {
	case err != nil:
		return err
	case c.Port != 0 && c.Revoke != "":
		return errors.New("--revoke cannot go with a port")
	case c.Port != 0:
		return c.create(ctx, g, gateway)
	case c.Revoke != "":
		if err := gateway.RevokePreview(ctx, string(c.Rig), c.Revoke); err != nil {
			return err
		}
	}
	list, err := gateway.Previews(ctx, string(c.Rig))
	if err != nil {
		return err
	}
	return g.Print(list, Table("ID PORT BY EXPIRES", list.Previews, func(p schema.Preview) []any { return []any{p.ID, p.Port, p.By, p.ExpiresAt} }))
}

func (c *previewCmd) create(ctx context.Context, g *Globals, gateway *client.Client) error {
	link, err := gateway.Link(ctx, string(c.Rig), schema.LinkRequest{Lane: schema.LanePreview, Port: int(c.Port), TTLS: c.TTL.Whole()})
	if err != nil {
		return err
	}
	return g.Print(link, link.URL)
}
