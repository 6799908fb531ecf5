package vault

import (
	"crypto/rand"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// A sealed value is this version in one byte, a nonce, and the value under
// XChaCha20-Poly1305.
const (
	sealVersion  = 1
	sealHeadSize = 1 + chacha20poly1305.NonceSizeX
)

// binding is authenticated with a value, so that writing to Redis can neither
// send it to another host nor grant it to someone else.
func binding(workspace string, s schema.Secret) []byte {
	return fmt.Appendf(nil, "%d %q %q %q %q %q %q %q", sealVersion, workspace, s.Name, s.Hosts, s.Env, s.Header, s.Spaces, s.Tokens)
}

func (v *Vault) seal(workspace string, secret schema.Secret, value string) (*store.Secret, error) {
	cipher, err := chacha20poly1305.NewX(v.Keys.Vault[:])
	if err != nil {
		return nil, fmt.Errorf("seal secret: %w", err)
	}
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	_, _ = rand.Read(nonce) // It never fails.
	head := append([]byte{sealVersion}, nonce...)
	return &store.Secret{Secret: secret, Sealed: cipher.Seal(head, nonce, []byte(value), binding(workspace, secret))}, nil
}

func (v *Vault) unseal(workspace string, secret store.Secret) (string, error) {
	cipher, err := chacha20poly1305.NewX(v.Keys.Vault[:])
	if err != nil {
		return "", fmt.Errorf("unseal secret: %w", err)
	}
	if len(secret.Sealed) < sealHeadSize || secret.Sealed[0] != sealVersion {
		return "", rig.Errorf(rig.Unsupported, "the secret %s is stored in a format that this gateway does not read; upgrade the gateway", secret.Name)
	}
	value, err := cipher.Open(nil, secret.Sealed[1:sealHeadSize], secret.Sealed[sealHeadSize:], binding(workspace, secret.Secret))
	if err != nil {
		return "", rig.Errorf(rig.ActionFailed, "the secret %s was altered, or sealed under another gateway secret; store it again", secret.Name)
	}
	return string(value), nil
}
