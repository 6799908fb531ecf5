package vault

import (
	"context"
	"log/slog"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const placeholderDigits = 24

// Check refuses a new rig's loan unless all of it can be lent, beside env.
func (v *Vault) Check(ctx context.Context, row store.Rig, env rig.Env) error {
	if len(row.Loan.Names) == 0 {
		return nil
	}
	all, _, err := v.Store.Secrets(ctx, row.WorkspaceID)
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, name := range row.Loan.Names {
		secret, exists := all[name]
		_, inEnv := env[secret.Env]
		switch {
		case !exists && row.Loan.ByAdmin:
			return rig.FieldError("secrets", "has %.64q, which is not the name of a secret; GET /v1/secrets lists them", name)
		case !exists || !granted(secret.Secret, row.Loan, row.Space):
			return auth.Forbid("secrets", "has %.64q, which is not a secret granted to this token or its space; GET /v1/secrets lists those", name)
		case inEnv || taken[secret.Env]:
			return rig.FieldError("secrets", "has %q, whose variable %s is also set by env or by another secret", name, secret.Env)
		}
		if _, err := v.unseal(row.WorkspaceID, secret); err != nil {
			return err
		}
		taken[secret.Env] = true
	}
	return nil
}

// Lend unseals those of a rig's secrets that still exist and are still granted.
func (v *Vault) Lend(ctx context.Context, row store.Rig) (secrets link.Secrets, err error) {
	if len(row.Loan.Names) == 0 {
		return secrets, nil
	}
	var all map[string]store.Secret
	if all, secrets.Revision, err = v.Store.Secrets(ctx, row.WorkspaceID); err != nil {
		return secrets, err
	}
	for _, name := range row.Loan.Names {
		secret, exists := all[name]
		if !exists || !granted(secret.Secret, row.Loan, row.Space) {
			continue
		}
		value, err := v.unseal(row.WorkspaceID, secret)
		if err != nil {
			// One that cannot be read must not hold up the withdrawal of another.
			slog.Error("lend secret", "rig", row.ID, "error", err)
			continue
		}
		// It owes nothing to the value, and so outlasts a change of it.
		placeholder := "rigs_placeholder_" + v.Keys.Audit.Sum("placeholder", row.WorkspaceID, name)[:placeholderDigits]
		secrets.Lent = append(secrets.Lent, link.Secret{Env: secret.Env, Placeholder: placeholder, Header: secret.Header, Value: value, Hosts: secret.Hosts})
	}
	return secrets, nil
}
