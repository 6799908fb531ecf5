package rigs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/grant"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// egressChange is the audit row of a change to an allowlist.
type egressChange struct {
	AllowAdded   []string `json:"allow_added,omitzero" log:"plain"`
	AllowRemoved []string `json:"allow_removed,omitzero" log:"plain"`
	DenyAdded    []string `json:"deny_added,omitzero" log:"plain"`
	DenyRemoved  []string `json:"deny_removed,omitzero" log:"plain"`
}

// Egress gives a rig's allowlist and what it was lately refused.
func (s *Service) Egress(ctx context.Context, caller auth.Caller, id string) (schema.EgressState, error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return schema.EgressState{}, err
	}
	if kind := row.Model().Kind; kind.IsDevice() {
		return schema.EgressState{}, kind.NoEgressError()
	}
	egress, err := s.store.Egress(ctx, row.Ref())
	if err != nil {
		return schema.EgressState{}, err
	}
	var denied []rig.Denial
	if !row.Control.Bars(caller.Actor(), rig.Observe) {
		denied, err = s.fleet.Denied(ctx, row)
	}
	return schema.EgressState{Allow: egress.Allow, Deny: egress.Link().Deny, Denied: denied}, err
}

// ReplaceEgress sets a rig's allowlist, and succeeds once it is in force.
func (s *Service) ReplaceEgress(ctx context.Context, caller auth.Caller, id string, asked schema.Egress) (schema.EgressState, error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return schema.EgressState{}, err
	}
	if kind := row.Model().Kind; kind.IsDevice() {
		return schema.EgressState{}, kind.NoEgressError()
	}
	var was store.Egress
	next, err := s.changeEgress(ctx, caller, row, func(current store.Egress) (store.Egress, error) {
		was = current
		return grant.Replace(caller, current, asked)
	})
	// A list can be saved though its delivery fails, and a repeat would then find nothing withdrawn.
	if caller.Kind == schema.Human && (err == nil || s.hasEgress(ctx, row, next)) {
		err = cmp.Or(err, s.withdrawFromForks(ctx, caller, row, was, next))
	}
	return schema.EgressState{Allow: next.Allow, Deny: next.Link().Deny}, err
}

func (s *Service) hasEgress(ctx context.Context, row store.Rig, egress store.Egress) bool {
	stored, err := s.store.Egress(ctx, row.Ref())
	return err == nil && stored.Revision == egress.Revision && grant.Same(stored, egress)
}

var errUnchanged = errors.New("the allowlist has these entries already")

func (s *Service) extendEgress(ctx context.Context, caller auth.Caller, row store.Rig, asked schema.Egress) error {
	_, err := s.changeEgress(ctx, caller, row, func(current store.Egress) (store.Egress, error) {
		next, err := grant.Extend(caller, current, asked)
		if err == nil && grant.Same(current, next) {
			err = errUnchanged
		}
		return next, err
	})
	if !errors.Is(err, errUnchanged) {
		return err
	}
	// Whoever added them may not have reached the shim yet.
	if row, err = s.store.Rig(ctx, row.Ref()); err != nil {
		return err
	}
	return s.fleet.RedeliverEgress(ctx, row)
}

// changeEgress stores a change with its audit row, and then delivers it. It
// calls change again if another came between.
func (s *Service) changeEgress(ctx context.Context, caller auth.Caller, row store.Rig, change func(store.Egress) (store.Egress, error)) (store.Egress, error) {
	for {
		current, err := s.store.Egress(ctx, row.Ref())
		if err != nil {
			return current, err
		}
		next, err := change(current)
		if err != nil {
			return next, err
		}
		was, is := current.Link(), next.Link()
		args := &egressChange{
			AllowAdded: without(is.Allow, was.Allow), AllowRemoved: without(was.Allow, is.Allow),
			DenyAdded: without(is.Deny, was.Deny), DenyRemoved: without(was.Deny, is.Deny),
		}
		if caller, err = s.Permit(ctx, caller, row, Call{Action: "set_egress", Classes: rig.EgressClasses, Args: args}); err != nil {
			return next, err
		}
		entry, err := s.entry(caller, row, "set_egress", rig.Unfenced, args, false)
		if err != nil {
			return next, err
		}
		entry.Egress = &next
		admission, err := s.append(ctx, row, entry)
		if err == nil {
			write := admission.Write(row.Ref())
			write.Egress = next.Stored()
			err = s.fleet.Witness(context.WithoutCancel(ctx), row, write)
		}
		if err == nil {
			return next, s.fleet.DeliverEgress(ctx, row, next, admission.Seq)
		} else if !errors.Is(err, store.ErrStale) {
			return next, err
		}
	}
}

// without gives nil when nothing is left, which keeps the field out of the row.
func without(entries, others []string) (left []string) {
	others = slices.Sorted(slices.Values(others))
	for _, entry := range entries {
		if _, found := slices.BinarySearch(others, entry); !found {
			left = append(left, entry)
		}
	}
	return left
}
