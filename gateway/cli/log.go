package cli

import (
	"context"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
)

type logCmd struct {
	Remote
	Rig rigID `arg:"" help:"The rig's id."`
}

func (c *logCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	entries, err := client.Collect(gateway.Log(ctx, string(c.Rig)))
	if err != nil {
		return err
	}
	return g.Print(schema.Log{Entries: entries}, Table("SEQ AT PRINCIPAL ACTION OUTCOME ARGUMENTS", entries, func(e schema.LogEntry) []any {
		if e.ApprovedBy != "" {
			e.Principal += " (approved by " + e.ApprovedBy + ")"
		}
		return []any{e.Seq, e.At, e.Principal, e.Action, e.Outcome, pairs(e.Args, loggedValue)}
	}))
}
