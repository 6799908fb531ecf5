package auth

import (
	"cmp"
	"crypto/rand"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
)

// MintJoin is Mint for a join token.
func (k *Keys) MintJoin(token schema.JoinToken, attempt Attempt) (stored store.JoinToken, secret string) {
	secret = k.tokens.Sum(token.ID, cmp.Or(attempt.seed, rand.Text()))
	return store.JoinToken{JoinToken: token, Hash: hash(secret)}, secret
}

// IsJoinSecret reports whether MintJoin gave token that secret.
func IsJoinSecret(token store.JoinToken, secret string) bool { return equal(token.Hash, hash(secret)) }
