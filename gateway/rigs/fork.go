package rigs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// origin is the argument of the row that begins the log of a copy.
type origin struct {
	Snapshot  string `json:"snapshot" log:"plain"`
	Parent    string `json:"parent" log:"plain"`
	ParentSeq int64  `json:"parent_seq"`
}

func (s *Service) firstRow(caller auth.Caller, row store.Rig, action string, from origin) (string, error) {
	entry, err := s.entry(caller, row, action, rig.Mutate, &from, false)
	return entry.AsFirstRow(), err
}

// forking is one request to fork a rig.
type forking struct {
	*Service
	caller auth.Caller
	parent store.Rig
	// tickets has one for each child.
	tickets []store.Ticket
}

// Fork copies a running rig, and gives the children once all are ready.
func (s *Service) Fork(ctx context.Context, caller auth.Caller, id string, request schema.ForkRequest, attempt auth.Attempt) ([]store.Rig, error) {
	parent, err := s.Get(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	if caller.ConversationID != "" {
		return nil, rig.Errorf(rig.Forbidden, "each fork gets a conversation of its own, and this token is limited to %q; take a snapshot instead", caller.ConversationID)
	}
	if err := checkLimits(schema.OpenRequest{MemoryMB: parent.MemoryMB, VCPUs: parent.VCPUs, DiskMB: parent.DiskMB}, caller.Settings); err != nil {
		return nil, rig.Errorf(rig.Forbidden, "the rig is larger than new ones may be: %v", err)
	}
	ticket, err := s.ticketOn(ctx, parent, attempt)
	if err != nil {
		return nil, err
	}
	f := &forking{Service: s, caller: caller, parent: parent}
	for i := range request.Count {
		f.tickets = append(f.tickets, store.Ticket{Nonce: s.auth.Audit.Sum("fork", ticket.Nonce, strconv.Itoa(i))[:len(ticket.Nonce)]})
	}
	// A retry finds its children even if their parent has since ended or been taken over.
	if children, err := f.children(ctx); !errors.Is(err, errUnsettled) && !errors.Is(err, store.ErrNoRig) {
		return children, cmp.Or(err, firstFailure(children))
	}
	call := Call{Action: "fork", Classes: rig.OpenClasses, Args: &request}
	if err := s.loggedOnce(ctx, caller, parent, call, attempt, func(actor link.Actor, seq int64) error { return f.run(ctx, actor, seq) }); err != nil {
		return nil, err
	}
	return f.children(ctx)
}

func (f *forking) run(ctx context.Context, actor link.Actor, seq int64) error {
	egress, err := f.store.Egress(ctx, f.parent.Ref())
	if err != nil {
		return err
	}
	egress.Revision = 1
	pattern, err := f.describe(ctx, seq)
	if err != nil {
		return err
	}
	brood := fleet.Brood{Parent: f.parent, Actor: actor, Egress: egress, Idle: defaultsFor(f.parent.Model(), f.caller.Settings).Idle}
	brood.Hibernate = f.caller.Settings.Hibernate
	for _, ticket := range f.tickets {
		pattern.ID, pattern.ConversationID = ticket.ID("rig"), ticket.ID("conv")
		brood.Children = append(brood.Children, pattern)
	}
	if err := f.fleet.Fork(ctx, brood); err != nil {
		return err
	}
	// Only the children of an attempt that lost its host's answer can still be starting.
	for giveUp := time.Now().Add(fleet.ForkTimeout); ; {
		if children, err := f.children(ctx); err == nil {
			return f.keepWhole(ctx, children, egress)
		} else if !errors.Is(err, errUnsettled) || time.Now().After(giveUp) {
			return err
		}
		if err := pace.Sleep(ctx, maxPoll); err != nil {
			return err
		}
	}
}

// keepWhole closes every child if one has failed, or may have a host that was withdrawn.
func (f *forking) keepWhole(ctx context.Context, children []store.Rig, egress store.Egress) error {
	failure := firstFailure(children)
	if failure == nil {
		failure = f.catchUp(ctx, children, egress)
	}
	if failure == nil {
		return nil
	}
	for _, child := range children {
		if _, err := f.fleet.Close(ctx, child, rig.BackendFailure); err != nil {
			return err
		}
	}
	return failure
}

func firstFailure(children []store.Rig) error {
	i := slices.IndexFunc(children, func(child store.Rig) bool { return child.Phase == rig.Failed })
	if i < 0 {
		return nil
	}
	return rig.Errorf(rig.ActionFailed, "the fork's rig %s failed: %s", children[i].ID, children[i].Detail)
}

// describe gives what all the children's rows have in common.
func (f *forking) describe(ctx context.Context, seq int64) (child store.Rig, err error) {
	parent, now := f.parent, time.Now().UTC().Truncate(time.Millisecond)
	child = store.Rig{Rig: parent.Rig, Address: parent.Address, Opener: store.NewOpener(f.caller.Token, f.caller.Principal())}
	child.Phase, child.Detail = rig.Provisioning, "waiting for its host"
	child.Controller, child.Private, child.ControlRequest = nil, false, nil
	child.Parent, child.ParentSeq, child.Family, child.Snapshot = parent.ID, seq, cmp.Or(parent.Family, parent.ID), ""
	child.CreatedAt, child.Recorded = now, parent.Recorded || f.caller.Settings.Record
	child.ExpiresAt = now.Add(min(parent.ExpiresAt.Sub(parent.CreatedAt), time.Duration(f.caller.Settings.MaxTTLS)*time.Second))
	if child.Loan, err = f.fleet.Vault.Inherit(ctx, f.caller, parent.Loan.Names); err != nil {
		return child, err
	}
	child.FirstRow, err = f.firstRow(f.caller, child, "forked", origin{Parent: parent.ID, ParentSeq: seq})
	return child, err
}

var errUnsettled = rig.Errorf(rig.StillProvisioning, "the fork's rigs are still starting; the parent's family lists them")

// children reads their rows, once none is provisioning.
func (f *forking) children(ctx context.Context) ([]store.Rig, error) {
	rows := make([]store.Rig, len(f.tickets))
	for i, ticket := range f.tickets {
		var err error
		if rows[i], err = f.Get(ctx, f.caller, ticket.ID("rig")); err != nil {
			return nil, err
		} else if rows[i].Phase == rig.Provisioning {
			return nil, errUnsettled
		}
	}
	return rows, nil
}

// Family gives a page of the rig that a line of forks began with and all of its
// descendants, newest first. Any of them names it.
func (s *Service) Family(ctx context.Context, caller auth.Caller, id string, page store.Page) ([]store.Rig, int64, error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return nil, 0, err
	}
	rows, next, err := s.store.Rigs(ctx, row.WorkspaceID, page, store.Filter{
		Family: cmp.Or(row.Family, row.ID),
		Match:  func(kin store.Rig) bool { return caller.Reaches(kin.Space, kin.ConversationID) },
	})
	if err == nil && len(rows) == 0 && page.Cursor == 0 && next == 0 {
		rows = []store.Rig{row} // It was never forked.
	}
	return rows, next, err
}
