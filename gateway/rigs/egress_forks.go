package rigs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/grant"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	familyPage = 1000
	// maxPasses bounds a withdrawal from forks that keep multiplying, or granting the host again.
	maxPasses = 8
)

// withdrawFromForks takes from a rig's descendants what its allowlist has lost, so
// that no agent keeps a grant by forking.
func (s *Service) withdrawFromForks(ctx context.Context, caller auth.Caller, row store.Rig, was, is store.Egress) error {
	if grant.Same(was, grant.Follow(was, was, is)) {
		return nil
	}
	// A fork can be forked before its turn comes, so this ends on a pass that finds nothing to take.
	var err error
	for changed, pass := true, 0; changed && err == nil; pass++ {
		var forks []store.Rig
		if pass == maxPasses {
			err = errors.New("they keep changing")
		} else if forks, err = s.descendants(ctx, row); err == nil {
			changed, err = s.withdraw(ctx, caller, forks, was, is)
		}
	}
	if err != nil {
		return rig.Errorf(rig.Unavailable, "the rig's allowlist is changed, but maybe not its forks'; check each of its family: %v", err)
	}
	return nil
}

// withdraw tries every fork, even after one has failed.
func (s *Service) withdraw(ctx context.Context, caller auth.Caller, forks []store.Rig, was, is store.Egress) (changed bool, err error) {
	for _, fork := range forks {
		_, failed := s.changeEgress(ctx, caller, fork, func(current store.Egress) (store.Egress, error) {
			if next := grant.Follow(current, was, is); !grant.Same(current, next) {
				return next, nil
			}
			return current, errUnchanged
		})
		if !errors.Is(failed, errUnchanged) && !rig.HasCode(failed, rig.RigClosed) {
			changed, err = true, cmp.Or(err, failed)
		}
	}
	return changed, err
}

// catchUp takes from new children what their parent lost while they were made.
func (f *forking) catchUp(ctx context.Context, children []store.Rig, was store.Egress) error {
	is, err := f.store.Egress(ctx, f.parent.Ref())
	if err == nil && !grant.Same(was, is) {
		_, err = f.withdraw(ctx, f.caller, children, was, is)
	}
	return err
}

// descendants gives those that are open, whatever their conversations.
func (s *Service) descendants(ctx context.Context, row store.Rig) (open []store.Rig, err error) {
	var family []store.Rig
	filter := store.Filter{Family: cmp.Or(row.Family, row.ID), Match: func(store.Rig) bool { return true }}
	for page := (store.Page{Limit: familyPage}); ; {
		var rows []store.Rig
		rows, page.Cursor, err = s.store.Rigs(ctx, row.WorkspaceID, page, filter)
		if family = append(family, rows...); err != nil || page.Cursor == 0 {
			break
		}
	}
	line := map[string]bool{row.ID: true}
	for _, kin := range slices.Backward(family) {
		if line[kin.Parent] {
			if line[kin.ID] = true; !kin.Over() {
				open = append(open, kin)
			}
		}
	}
	return open, err
}
