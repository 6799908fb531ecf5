package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/schema"
)

type hostsCmd struct {
	Ls    hostsLsCmd    `cmd:"" default:"withargs" help:"List the hosts."`
	Drain hostsDrainCmd `cmd:"" help:"Have a host take no new rigs, and exit once its own have moved or ended."`
	Rm    hostsRmCmd    `cmd:"" help:"End a host's certificate at once, and fail its rigs."`
	Token struct {
		Create joinCreateCmd `cmd:"" help:"Print a token with which a new host joins."`
		Ls     joinLsCmd     `cmd:"" help:"List the join tokens that still work."`
		Revoke joinRevokeCmd `cmd:"" help:"Let no more hosts join with a token."`
	} `cmd:"" help:"Manage join tokens."`
}

type hostsLsCmd struct{ operator }

func (c *hostsLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	list, err := gateway.Hosts(ctx)
	if err != nil {
		return err
	}
	return g.Print(list, hostTable(list.Hosts...))
}

func hostTable(hosts ...schema.Host) string {
	size := func(mb int) string { return humanize.IBytes(uint64(mb) * humanize.MiByte) }
	return Table("ID STATE RIGS FREE BUDGET BACKENDS ADDRESS", hosts, func(host schema.Host) []any {
		var backends []string
		for _, offer := range host.Offers {
			if !slices.Contains(backends, offer.Backend) {
				backends = append(backends, offer.Backend)
			}
		}
		return []any{host.ID, hostState(host), host.Rigs, size(host.FreeMemoryMB), size(host.MemoryMB), strings.Join(backends, ","), host.Address}
	})
}

func hostState(host schema.Host) string {
	switch {
	case !host.Live:
		return "gone"
	case !host.DrainBy.IsZero():
		return "draining until " + cell(host.DrainBy)
	}
	return "ready"
}

type hostsDrainCmd struct {
	operator
	Host string `arg:"" help:"The host's id."`
	// RIG_TIMEOUT is for commands in rigs.
	Timeout Seconds `default:"1h" env:"RIG_DRAIN_TIMEOUT" help:"Close the rigs that are left after this long."`
}

func (c *hostsDrainCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	host, err := gateway.DrainHost(ctx, strings.TrimSpace(c.Host), schema.DrainRequest{TimeoutS: c.Timeout.Whole()})
	if err != nil {
		return err
	}
	return g.Print(host, hostTable(host))
}

type hostsRmCmd struct {
	operator
	Host string `arg:"" help:"The host's id."`
}

func (c *hostsRmCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	if err := gateway.RemoveHost(ctx, strings.TrimSpace(c.Host)); err != nil {
		return fmt.Errorf("remove %s: %w", c.Host, err)
	}
	return g.Print(map[string]string{"removed": c.Host}, c.Host)
}

type joinCreateCmd struct {
	operator
	Reusable bool    `env:"-" help:"Let any number of hosts join with it, and not only one."`
	TTL      Seconds `default:"1h" env:"RIG_JOIN_TTL" help:"How long it works."`
}

func (c *joinCreateCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	token, err := gateway.CreateJoinToken(ctx, schema.JoinTokenRequest{Reusable: c.Reusable, TTLS: c.TTL.Whole()})
	if err != nil {
		return err
	}
	return g.Print(token, token.Secret)
}

type joinLsCmd struct{ operator }

func (c *joinLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	list, err := gateway.JoinTokens(ctx)
	if err != nil {
		return err
	}
	return g.Print(list, Table("ID REUSABLE CREATED EXPIRES", list.Tokens, func(token schema.JoinToken) []any {
		return []any{token.ID, token.Reusable, token.CreatedAt, token.ExpiresAt}
	}))
}

type joinRevokeCmd struct {
	operator
	ID string `arg:"" help:"From 'rig hosts token ls'."`
}

func (c *joinRevokeCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	if err := gateway.RevokeJoinToken(ctx, strings.TrimSpace(c.ID)); err != nil {
		return err
	}
	return g.Print(map[string]string{"revoked": c.ID}, c.ID)
}
