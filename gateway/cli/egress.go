package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type egressCmd struct {
	Remote
	Rig    rigID    `arg:"" help:"The rig's id."`
	Allow  []string `env:"-" placeholder:"HOST" help:"Add host, *.host or host:port to the allowlist."`
	Remove []string `env:"-" placeholder:"HOST" help:"Take an entry off the allowlist."`
}

func (c *egressCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	state, err := gateway.Egress(ctx, string(c.Rig))
	if err != nil {
		return err
	}
	if len(c.Allow)+len(c.Remove) > 0 {
		kept, err := without(state.Allow, c.Remove)
		if err != nil {
			return err
		}
		changed, err := gateway.SetEgress(ctx, string(c.Rig), schema.Egress{Allow: append(kept, c.Allow...), Deny: state.Deny})
		if err != nil {
			return err
		}
		state.Allow, state.Deny = changed.Allow, changed.Deny
	}

	host := func(entry string) []any { return []any{entry} }
	sections := []string{Table("ALLOWED", state.Allow, host)}
	if len(state.Deny) > 0 {
		sections = append(sections, "", Table("EXCEPT", state.Deny, host))
	}
	if len(state.Denied) > 0 {
		sections = append(sections, "", Table("DENIED TIMES LAST REASON", state.Denied, func(d rig.Denial) []any {
			if d.Port != 0 {
				d.Name = fmt.Sprintf("%s:%d", d.Name, d.Port)
			}
			return []any{d.Name, d.Count, d.At, d.Reason}
		}))
	}
	return g.Print(state, sections...)
}

// without refuses an entry that is not listed, lest a host seem closed that a
// wildcard still opens.
func without(listed, unwanted []string) ([]string, error) {
	kept := slices.Clone(listed)
	for _, text := range unwanted {
		entry, err := allowlist.ParseEntry(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(listed, entry.String()) {
			return nil, fmt.Errorf("%s is not an entry of the allowlist", entry)
		}
		kept = slices.DeleteFunc(kept, func(other string) bool { return other == entry.String() })
	}
	return kept, nil
}
