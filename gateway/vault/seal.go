package vault

import (
	"errors"
	"fmt"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// binding is authenticated with a value, so that writing to Redis can neither
// send it to another host nor grant it to someone else.
func binding(workspace string, s schema.Secret) []byte {
	return fmt.Appendf(nil, "%d %q %q %q %q %q %q %q", boxVersion, workspace, s.Name, s.Hosts, s.Env, s.Header, s.Spaces, s.Tokens)
}

func (v *Vault) seal(workspace string, secret schema.Secret, value string) *store.Secret {
	return &store.Secret{Secret: secret, Sealed: Seal(v.Keys.Vault, []byte(value), binding(workspace, secret))}
}

func (v *Vault) unseal(workspace string, secret store.Secret) (string, error) {
	value, err := Open(v.Keys.Vault, secret.Sealed, binding(workspace, secret.Secret))
	if errors.Is(err, errBoxFormat) {
		return "", rig.Errorf(rig.Unsupported, "the secret %s is stored in a format that this gateway does not read; upgrade the gateway", secret.Name)
	} else if err != nil {
		return "", rig.Errorf(rig.ActionFailed, "the secret %s was altered, or sealed under another gateway secret; store it again", secret.Name)
	}
	return string(value), nil
}
