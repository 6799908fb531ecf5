package fleet

import (
	"context"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// DeliverSecrets sends a rig's shim its secrets as they are now, if it may lack
// a change. After a failure they are sent again at each roll call.
func (f *Fleet) DeliverSecrets(ctx context.Context, row store.Rig) error {
	if len(row.Loan.Names) == 0 {
		return nil
	}
	if undelivered, err := f.store.SecretsUndelivered(ctx, row.Ref()); err != nil || !undelivered {
		return err
	}
	secrets, err := f.Vault.Lend(ctx, row)
	if err != nil {
		return err
	}
	_, err = call(ctx, f, row, link.SetSecrets, link.SetSecretsRequest{Ref: row.Ref(), Secrets: secrets}, callTimeout)
	if rig.HasCode(err, rig.NotFound) {
		return nil // It has ended, or has yet to reach its host.
	} else if err != nil {
		return err
	}
	return f.store.SecretsDelivered(ctx, row.Ref(), secrets.Revision)
}
