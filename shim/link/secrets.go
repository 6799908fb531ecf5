package link

import "github.com/rigs/rigs/shim/wire"

// SetSecrets replaces the secrets that a terminal's gate lends.
const SetSecrets wire.Method[SetSecretsRequest, wire.None] = "set_secrets"

// Secrets are those that a rig may use now. A shim ignores a revision older
// than the one it has, and keeps values in memory only.
type Secrets struct {
	Revision int64
	Lent     []Secret
}

// Secret is a credential. The guest finds Placeholder in the variable Env.
type Secret struct {
	Env, Placeholder string
	Header, Value    string
	Hosts            []string
}

// SetSecretsRequest replaces a rig's secrets.
type SetSecretsRequest struct {
	Ref
	Secrets Secrets
}
