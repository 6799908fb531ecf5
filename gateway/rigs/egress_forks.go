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

const familyPage = 1000

// withdrawFromForks takes from a rig's descendants what its allowlist has lost, so
// that no agent keeps a grant by forking.
func (s *Service) withdrawFromForks(ctx context.Context, caller auth.Caller, row store.Rig, was, is store.Egress) error {
	if grant.Same(was, grant.Follow(was, was, is)) {
		return nil
	}
	forks, err := s.descendants(ctx, caller, row)
	for _, fork := range forks {
		_, failed := s.changeEgress(ctx, caller, fork, func(current store.Egress) (store.Egress, error) {
			if next := grant.Follow(current, was, is); !grant.Same(current, next) {
				return next, nil
			}
			return current, errUnchanged
		})
		if !errors.Is(failed, errUnchanged) && !rig.HasCode(failed, rig.RigClosed) {
			err = cmp.Or(err, failed)
		}
	}
	if err != nil {
		return rig.Errorf(rig.Unavailable, "the rig's allowlist is changed, but maybe not its forks'; check each of its family: %v", err)
	}
	return nil
}

// descendants gives those that are open.
func (s *Service) descendants(ctx context.Context, caller auth.Caller, row store.Rig) (open []store.Rig, err error) {
	var family []store.Rig
	for page := (store.Page{Limit: familyPage}); ; {
		var rows []store.Rig
		rows, page.Cursor, err = s.Family(ctx, caller, row.ID, page)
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
