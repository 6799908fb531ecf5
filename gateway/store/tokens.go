package store

import (
	"cmp"
	"context"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

var createTokenScript = script("create_token")

// ErrToken answers for any token that does not work, without saying why.
var ErrToken = rig.Errorf(rig.Unauthenticated, "the token is unknown, expired or revoked")

// Token is a token as it is stored.
type Token struct {
	schema.Token
	// Hash is a digest of the secret.
	Hash string
}

// root gives the id of the token that stands for this one's principal.
func (t Token) root() string { return cmp.Or(t.ParentID, t.ID) }

// Actor identifies who acts by the token, or by a link of its that names subject.
// Names will not do, since two people may share one.
func (t Token) Actor(subject string) string { return t.root() + " " + subject }

func actorToken(actor string) string {
	id, _, _ := strings.Cut(actor, " ")
	return id
}

// CreateToken stores a token unless its id has been used, and reports whether
// a token of that id now works.
func (s *Store) CreateToken(ctx context.Context, token Token) (bool, error) {
	k := keyspace(token.WorkspaceID)
	var expires int64
	if !token.ExpiresAt.IsZero() {
		expires = token.ExpiresAt.UnixMilli()
	}
	keys := []string{k.workspace(), k.token(token.ID), k.tokens(), k.tokenExpiries()}
	for _, maker := range token.MadeBy {
		if token.ParentID == "" { // A session ends with its parent instead.
			keys = append(keys, k.token(maker))
		}
	}
	works, err := createTokenScript.Run(ctx, s.redis, keys, token.ID, token.Hash, encode(token.Token), expires).Int()
	if works < 0 {
		return false, ErrToken
	}
	return works == 1, failure(err)
}

// Token gives a working token with its workspace's settings, or ErrToken.
func (s *Store) Token(ctx context.Context, workspace, id string) (Token, schema.Settings, error) {
	k := keyspace(workspace)
	var token, owner *redis.MapStringStringCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		token, owner = pipe.HGetAll(ctx, k.token(id)), pipe.HGetAll(ctx, k.workspace())
	})
	if err != nil {
		return Token{}, schema.Settings{}, err
	}
	found := Token{Hash: token.Val()["hash"]}
	if found.Hash == "" || owner.Val()["gone"] != "" {
		return Token{}, schema.Settings{}, ErrToken
	}
	if err := decode(token.Val()["info"], &found.Token); err != nil {
		return Token{}, schema.Settings{}, err
	}
	if found.ParentID != "" {
		if works, err := s.redis.HExists(ctx, k.token(found.ParentID), "hash").Result(); !works {
			return Token{}, schema.Settings{}, cmp.Or[error](failure(err), ErrToken)
		}
	}
	settings, err := parseSettings(owner.Val()["settings"])
	if err == nil {
		settings.Guardrails, err = parseGuardrails(owner.Val())
	}
	return found, settings, err
}

// RevokeToken ends a token. Its id stays taken for as long as a retry of its
// creation could bring it back.
func (s *Store) RevokeToken(ctx context.Context, workspace, id string) error {
	return s.batch(ctx, func(pipe redis.Pipeliner) { keyspace(workspace).revoke(ctx, pipe, id) })
}

func (k keyspace) revoke(ctx context.Context, pipe redis.Pipeliner, id string) {
	pipe.HDel(ctx, k.token(id), "hash", "ending")
	pipe.Expire(ctx, k.token(id), ticketLife)
	pipe.ZRem(ctx, k.tokens(), id)
	pipe.ZRem(ctx, k.tokenExpiries(), id)
	pipe.Unlink(ctx, k.consents(id))
}

// Tokens lists the working tokens that match, newest first.
func (s *Store) Tokens(ctx context.Context, workspace string, page Page, match func(schema.Token) bool) ([]schema.Token, int64, error) {
	k := keyspace(workspace)
	return list(ctx, s, k.tokens(), page, s.byKey(k.token), func(fields map[string]string) (schema.Token, bool, error) {
		var token schema.Token
		if fields["hash"] == "" {
			return token, false, nil
		}
		err := decode(fields["info"], &token)
		return token, match(token), err
	})
}
