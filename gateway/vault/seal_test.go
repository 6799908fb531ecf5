package vault

import (
	"bytes"
	"testing"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
)

func TestASealOpensOnlyAsItWasMade(t *testing.T) {
	const value = "the-real-value"
	for name, alter := range map[string]func(v *Vault, workspace *string, s *store.Secret){
		"key":       func(v *Vault, _ *string, _ *store.Secret) { v.Keys.Vault[0]++ },
		"workspace": func(_ *Vault, workspace *string, _ *store.Secret) { *workspace = "ws_other" },
		"hosts":     func(_ *Vault, _ *string, s *store.Secret) { s.Hosts = []string{"thief.test"} },
		"header":    func(_ *Vault, _ *string, s *store.Secret) { s.Header = "Referer" },
		"grants":    func(_ *Vault, _ *string, s *store.Secret) { s.Spaces = []string{"thieves"} },
		"version":   func(_ *Vault, _ *string, s *store.Secret) { s.Sealed[0]++ },
		"length":    func(_ *Vault, _ *string, s *store.Secret) { s.Sealed = s.Sealed[:3] },
	} {
		v, workspace := &Vault{Keys: new(auth.Keys)}, "ws_one"
		secret := v.seal(workspace, schema.Secret{Name: "forge", Hosts: []string{"forge.test"}, Header: "Authorization"}, value)
		if bytes.Contains(secret.Sealed, []byte(value)) {
			t.Fatalf("sealed as %+v", secret)
		}
		if got, err := v.unseal(workspace, *secret); got != value {
			t.Fatalf("unsealed as %q: %v", got, err)
		}
		alter(v, &workspace, secret)
		if got, err := v.unseal(workspace, *secret); err == nil {
			t.Errorf("with another %s it unsealed as %q", name, got)
		}
	}
}
