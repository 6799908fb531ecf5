package rigs

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/vault"
	"github.com/rigs/rigs/shim/rig"
)

const parallelDeliveries = 32

// secretChange is the audit row of a rig whose secret changed.
type secretChange struct {
	Name string `json:"name" log:"plain"`
}

// SpreadSecret succeeds once a change to a secret is in force in every rig that
// was opened with it. Each of them gets a row that names action.
func (s *Service) SpreadSecret(ctx context.Context, caller auth.Caller, action, name string) error {
	filter := store.Filter{Live: true, Match: func(row store.Rig) bool { return !row.Over() && slices.Contains(row.Loan.Names, name) }}
	var deliveries errgroup.Group
	deliveries.SetLimit(parallelDeliveries)
	for page := (store.Page{Limit: closePage}); ; {
		rows, next, err := s.store.Rigs(ctx, caller.WorkspaceID, page, filter)
		deliveries.Go(func() error { return err })
		for _, row := range rows {
			deliveries.Go(func() error {
				err := s.fleet.DeliverSecrets(ctx, row)
				s.note(ctx, caller, row, Call{Action: action, Args: &secretChange{name}}, err)
				return err
			})
		}
		if page.Cursor = next; next == 0 {
			break
		}
	}
	if err := deliveries.Wait(); err != nil {
		return rig.Errorf(rig.Unavailable, "the change is saved but not yet in force in every rig, and will be once their hosts take it: %v", err)
	}
	return nil
}

// borrow gives the new rig the secrets that the request names, if the caller may use them.
func (o *opening) borrow(ctx context.Context) error {
	if len(o.request.Secrets) > 0 {
		o.wanted.Loan = vault.NewLoan(o.caller, o.request.Secrets)
	}
	return o.fleet.Vault.Check(ctx, o.wanted, o.request.Env)
}

func lacksSecret(row store.Rig, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(row.Loan.Names, name) })
}
