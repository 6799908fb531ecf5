package store

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// These keys share a hash tag of their own, so that one script can use them all.
// Removed hosts are listed, and not members, so that a Redis which loses its
// last writes locks no host out.
const (
	// joinTokensKey is a hash of JoinToken by id.
	joinTokensKey = "rigs:enrolment:{fleet}:tokens"
	// spentTokensKey is a hash from a token's id to the key that used it up, or revoked.
	spentTokensKey = "rigs:enrolment:{fleet}:spent"
	// removedHostsKey is a set of keys' fingerprints.
	removedHostsKey = "rigs:enrolment:{fleet}:removed"

	revoked       = "revoked"
	maxJoinTokens = 10000
)

// hostNameKey holds the fingerprint of the key that has the name.
func hostNameKey(name string) string { return "rigs:enrolment:{fleet}:name:" + name }

var (
	enrolScript      = script("enrol")
	holdNameScript   = script("hold_name")
	removeHostScript = script("remove_host")
)

var (
	// ErrJoinToken refuses a join.
	ErrJoinToken = rig.Errorf(rig.Unauthenticated, "the join token is wrong, used, expired or revoked; `rig hosts token create` makes another")
	// ErrHostRemoved refuses every call of a host that the operator removed.
	ErrHostRemoved = rig.Errorf(rig.Forbidden, "the operator removed this host from the fleet")
)

// JoinToken is a join token as it is stored.
type JoinToken struct {
	schema.JoinToken
	Hash string `json:"hash"`
}

func (t JoinToken) expired() bool { return !time.Now().Before(t.ExpiresAt) }

// CreateJoinToken stores a token, and forgets those that have expired. Storing
// one again does not undo its use or its revocation.
func (s *Store) CreateJoinToken(ctx context.Context, token JoinToken) error {
	tokens, err := values[JoinToken](ctx, s, joinTokensKey)
	if err != nil {
		return err
	}
	expired := slices.DeleteFunc(slices.Clone(tokens), func(old JoinToken) bool { return !old.expired() })
	if len(tokens)-len(expired) >= maxJoinTokens {
		return rig.Errorf(rig.RateLimited, "%d join tokens have not expired yet; wait, or let hosts share a reusable one", maxJoinTokens)
	}
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		for _, old := range expired {
			pipe.HDel(ctx, joinTokensKey, old.ID)
			pipe.HDel(ctx, spentTokensKey, old.ID)
		}
		pipe.HSet(ctx, joinTokensKey, token.ID, encode(token))
	})
}

// JoinToken reads a token that has not expired, or gives ErrJoinToken.
func (s *Store) JoinToken(ctx context.Context, id string) (token JoinToken, err error) {
	stored, err := s.redis.HGet(ctx, joinTokensKey, id).Result()
	if err = failure(err); err == nil && stored != "" {
		err = decode(stored, &token)
	}
	if err == nil && token.expired() {
		err = ErrJoinToken
	}
	return token, err
}

// JoinTokens lists the tokens that a new host could use, oldest first.
func (s *Store) JoinTokens(ctx context.Context) (usable []schema.JoinToken, err error) {
	tokens, err := values[JoinToken](ctx, s, joinTokensKey)
	if err != nil {
		return nil, err
	}
	spent, err := s.redis.HGetAll(ctx, spentTokensKey).Result()
	for _, token := range tokens {
		if !token.expired() && spent[token.ID] == "" {
			usable = append(usable, token.JoinToken)
		}
	}
	slices.SortStableFunc(usable, func(a, b schema.JoinToken) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return usable, failure(err)
}

// RevokeJoinToken lets no more hosts join with a token, or gives ErrJoinToken.
func (s *Store) RevokeJoinToken(ctx context.Context, id string) error {
	if _, err := s.JoinToken(ctx, id); err != nil {
		return err
	}
	return failure(s.redis.HSet(ctx, spentTokensKey, id, revoked).Err())
}

// Enrol spends a token, and keeps the host's name for its key for a time.
func (s *Store) Enrol(ctx context.Context, token JoinToken, host certs.Peer, hold time.Duration) error {
	keys := []string{spentTokensKey, removedHostsKey, hostNameKey(host.Name)}
	verdict, err := enrolScript.Run(ctx, s.redis, keys, token.ID, token.Reusable, host.Key.Fingerprint(), hold.Milliseconds()).Text()
	switch verdict {
	case "removed":
		return ErrHostRemoved
	case "spent":
		return ErrJoinToken
	case "taken":
		return rig.Errorf(rig.Forbidden, "another host has the name %s; choose another --name, or free it with `rig hosts rm %[1]s`", host.Name)
	}
	return failure(err)
}

// HoldHostName keeps a certified host's name for a time, or gives ErrHostRemoved.
func (s *Store) HoldHostName(ctx context.Context, host certs.Peer, hold time.Duration) error {
	held, err := holdNameScript.Run(ctx, s.redis, []string{removedHostsKey, hostNameKey(host.Name)}, host.Key.Fingerprint(), hold.Milliseconds()).Bool()
	if err == nil && !held {
		return ErrHostRemoved
	}
	return failure(err)
}

// RemoveHost frees a name and bars the key that had it, if one did.
func (s *Store) RemoveHost(ctx context.Context, name string) (found bool, err error) {
	found, err = removeHostScript.Run(ctx, s.redis, []string{removedHostsKey, hostNameKey(name)}).Bool()
	return found, failure(err)
}

// RemovedHosts gives those of hosts that were removed.
func (s *Store) RemovedHosts(ctx context.Context, hosts ...certs.Peer) (removed []certs.Peer, err error) {
	if len(hosts) == 0 {
		return nil, nil
	}
	fingerprints := make([]any, len(hosts))
	for i, host := range hosts {
		fingerprints[i] = host.Key.Fingerprint()
	}
	barred, err := s.redis.SMIsMember(ctx, removedHostsKey, fingerprints...).Result()
	for i := range barred {
		if barred[i] {
			removed = append(removed, hosts[i])
		}
	}
	return removed, failure(err)
}
