package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/schema"
)

type approvalsCmd struct {
	Ls      approvalsLsCmd `cmd:"" default:"withargs" help:"Show the calls that wait for an answer."`
	Approve approveCmd     `cmd:"" help:"Let the agent make that call, once."`
	Deny    denyCmd        `cmd:"" help:"Refuse that call."`
}

type approvalsLsCmd struct{ Remote }

func (c *approvalsLsCmd) Run(ctx context.Context, g *Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	list, err := gateway.Approvals(ctx)
	if err != nil {
		return err
	}
	var lines []string
	for _, approval := range list.Approvals {
		lines = append(lines, describeApproval(approval)...)
	}
	if len(lines) == 0 {
		lines = []string{"No approval is pending."}
	}
	return g.Print(list, lines...)
}

// describeApproval quotes every text, so that none can pass for a line of ours.
func describeApproval(a schema.Approval) []string {
	place := cmp.Or(a.RigID, "no rig")
	if a.ConversationID != "" {
		place += fmt.Sprintf(", conversation %q", a.ConversationID)
	}
	if a.Space != "" {
		place += fmt.Sprintf(", space %q", a.Space)
	}
	lines := []string{fmt.Sprintf("%s  %s on %s, until %s", a.ID, cell(a.Principal), place, cell(a.ExpiresAt))}
	for _, step := range a.Steps {
		lines = append(lines, "  "+step.Action)
		for _, name := range slices.Sorted(maps.Keys(step.Args)) {
			lines = append(lines, "    "+name+": "+fieldValue(step.Args[name]))
		}
	}
	return lines
}

type answering struct {
	Remote
	ID string `arg:"" help:"The approval's id."`
}

func (c *answering) answer(ctx context.Context, g *Globals, answer schema.ApprovalAnswer) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	approval, err := gateway.AnswerApproval(ctx, strings.ToLower(strings.TrimSpace(c.ID)), answer)
	if err != nil {
		return err
	}
	return g.Print(approval, fmt.Sprintf("%s is %s.", approval.ID, approval.Status))
}

type approveCmd struct{ answering }

func (c *approveCmd) Run(ctx context.Context, g *Globals) error {
	return c.answer(ctx, g, schema.ApprovalAnswer{Decision: schema.DecisionApprove})
}

type denyCmd struct {
	answering
	Reason string `env:"-" help:"Words for the agent."`
}

func (c *denyCmd) Run(ctx context.Context, g *Globals) error {
	return c.answer(ctx, g, schema.ApprovalAnswer{Decision: schema.DecisionDeny, Reason: c.Reason})
}
