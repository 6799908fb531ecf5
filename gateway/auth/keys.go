// Package auth says who a caller is and what it can reach, by bearer token or
// signed link, and holds the keys that all gateways share.
package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/crypto/hkdf"

	"github.com/rigs/rigs/gateway/store"
)

const minSecretBytes = 32

// Key is a subkey with one purpose.
type Key [sha256.Size]byte

// Sum gives a keyed digest, in hex, that no other split of the same bytes has.
func (k Key) Sum(parts ...string) string {
	mac := hmac.New(sha256.New, k[:])
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// Keys are the subkeys of the gateways' secret.
type Keys struct {
	// Audit keys the digests of text that is never stored.
	Audit Key
	// Disks gives the keys of workspaces' root disks.
	Disks Key
	// Vault seals stored secrets.
	Vault                  Key
	links, retries, tokens Key
}

// DeriveKeys expands the gateways' secret.
func DeriveKeys(secret []byte) (*Keys, error) {
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("the gateway secret has %d bytes and needs at least %d", len(secret), minSecretBytes)
	}
	keys := new(Keys)
	for purpose, key := range map[string]*Key{"audit": &keys.Audit, "disks": &keys.Disks, "links": &keys.links, "retries": &keys.retries, "tokens": &keys.tokens, "vault": &keys.Vault} {
		if _, err := io.ReadFull(hkdf.New(sha256.New, secret, nil, []byte("rigs/1 "+purpose)), key[:]); err != nil {
			return nil, fmt.Errorf("derive %s key: %w", purpose, err)
		}
	}
	return keys, nil
}

// Attempt is a request that its sender may repeat. The zero Attempt is one that
// came with no Idempotency-Key.
type Attempt struct {
	key, fingerprint string
	// seed is known only to those who hold the Idempotency-Key.
	seed string
}

// Attempt digests an Idempotency-Key, which is private to a token and a kind
// of operation, and the body that came with it.
func (k *Keys) Attempt(tokenID, operation, idempotencyKey string, body []byte) Attempt {
	if idempotencyKey == "" {
		return Attempt{}
	}
	key := k.retries.Sum(tokenID, operation, idempotencyKey)
	digest := sha256.Sum256(body)
	return Attempt{
		key:         key,
		fingerprint: k.retries.Sum(key, string(digest[:])),
		seed:        k.tokens.Sum(tokenID, operation, idempotencyKey),
	}
}

// Step identifies one step of the request. Only a batch has more than step 0.
func (a Attempt) Step(n int) store.Retry {
	if a.key == "" {
		return store.Retry{}
	}
	return store.Retry{Key: a.key + "." + strconv.Itoa(n), Fingerprint: a.fingerprint}
}
