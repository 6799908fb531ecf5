package rigs

import (
	"context"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// guard holds the actions from n on to the guardrails, as one call. What the
// caller's copy of them allows costs no round trip, since the script that
// admits an action refuses a copy that is stale.
func (p *Plan) guard(ctx context.Context, n int) error {
	if p.caller.Kind != schema.Agent {
		return nil
	}
	passes, rest := schema.RuleAllow, p.actions[n:]
	if p.caller.Approved.ApprovedBy != "" {
		passes = schema.RuleAsk
	}
	stopped := false
	for _, action := range rest {
		stopped = stopped || p.caller.Settings.Guardrails.Decide(p.row.Space, action.Verb.Classes()...).Stricter(passes)
	}
	if !stopped {
		return nil
	}
	calls := make([]Call, len(rest))
	for i, action := range rest {
		calls[i] = Call{Action: action.Verb.Name, Classes: action.Verb.Classes(), Args: action.Args, Retry: p.attempt.Step(n + i)}
	}
	caller, err := p.service.Permit(ctx, p.caller, p.row, calls...)
	if err == nil {
		p.caller = caller
	}
	return err
}

// permitOpen is only for making a rig: finding the conversation's own changes nothing.
func (o *opening) permitOpen(ctx context.Context) error {
	// Every try at one open makes the same id, and so may share its approval.
	call := Call{Action: "open", Classes: rig.OpenClasses, Args: &o.request, Retry: store.Retry{Key: o.wanted.ID}}
	if o.request.Egress != nil {
		call.Classes = rig.CommandClasses
	}
	place := store.Rig{Rig: rig.Rig{Space: o.wanted.Space, ConversationID: o.request.ConversationID}}
	caller, err := o.Permit(ctx, o.caller, place, call)
	if err == nil {
		o.caller = caller
	}
	return err
}

// noteOpen leaves the request out of the row, since the rig itself shows it.
func (o *opening) noteOpen(ctx context.Context, row store.Rig) {
	o.noteApproved(ctx, o.caller, Call{Action: "open", Args: &struct{}{}}, row)
}

// permitClose lets anyone repeat a close.
func (s *Service) permitClose(ctx context.Context, caller auth.Caller, row store.Rig) error {
	if row.Over() {
		return nil
	}
	call := Call{Action: "close", Classes: rig.ControlClasses, Args: &struct{}{}}
	caller, err := s.Permit(ctx, caller, row, call)
	if err == nil {
		s.noteApproved(ctx, caller, call, row)
	}
	return err
}

// ending is the call that ends a conversation. It names the rigs, so that its approval covers no later one.
type ending struct {
	Rigs []string `json:"rigs" log:"plain"`
}

func (s *Service) permitEnd(ctx context.Context, caller auth.Caller, conversation, unaskable string, rows []store.Rig) error {
	if len(rows) == 0 {
		return nil
	}
	args := new(ending)
	for _, row := range rows {
		args.Rigs = append(args.Rigs, row.ID)
	}
	call := Call{Action: "end_conversation", Classes: rig.ControlClasses, Args: args, Unaskable: unaskable}
	place := store.Rig{Rig: rig.Rig{Space: caller.Space, ConversationID: conversation}}
	caller, err := s.permit(ctx, caller, place, rows, []Call{call})
	if err == nil {
		s.noteApproved(ctx, caller, call, rows...)
	}
	return err
}
