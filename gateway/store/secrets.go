package store

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const maxSecrets = 256

var swapSecretScript = script("swap_secret")

// secrets is a hash of Secret by name. Its revision is the workspace's field
// secrets_revision, and a rig's row has the one that its shim took.
func (k keyspace) secrets() string { return k.key("secrets") }

// Secret is a secret as it is stored.
type Secret struct {
	schema.Secret
	Sealed []byte `json:"sealed"`
}

// Loan says which secrets a rig was opened with, and by whose right.
type Loan struct {
	Names []string `json:"names"`
	Token string   `json:"token"`
	// ByAdmin is set for an admin of the whole workspace, who needs no grant.
	ByAdmin bool `json:"by_admin"`
}

// Secrets gives a workspace's secrets by name. They are at least as new as revision.
func (s *Store) Secrets(ctx context.Context, workspace string) (secrets map[string]Secret, revision int64, err error) {
	k := keyspace(workspace)
	var latest *redis.StringCmd
	var all *redis.MapStringStringCmd
	err = s.batch(ctx, func(pipe redis.Pipeliner) {
		latest, all = pipe.HGet(ctx, k.workspace(), "secrets_revision"), pipe.HGetAll(ctx, k.secrets())
	})
	if err != nil {
		return nil, 0, err
	}
	secrets = map[string]Secret{}
	for name, stored := range all.Val() {
		var secret Secret
		if err := decode(stored, &secret); err != nil {
			return nil, 0, err
		}
		secrets[name] = secret
	}
	return secrets, counter(latest.Val()), nil
}

// ChangeSecret stores what change makes of a secret, where nil is none. It
// calls change again if another change came between.
func (s *Store) ChangeSecret(ctx context.Context, workspace, name string, change func(*Secret) (*Secret, error)) error {
	k := keyspace(workspace)
	for {
		old, err := s.redis.HGet(ctx, k.secrets(), name).Result()
		if err := failure(err); err != nil {
			return err
		}
		var current *Secret
		if old != "" {
			if err := decode(old, &current); err != nil {
				return err
			}
		}
		next, err := change(current)
		if err != nil {
			return err
		}
		var stored []byte
		if next != nil {
			stored = encode(next)
		}
		swapped, err := swapSecretScript.Run(ctx, s.redis, []string{k.secrets(), k.workspace()}, name, old, stored, maxSecrets).Int()
		if swapped < 0 {
			return rig.Errorf(rig.TooLarge, "the workspace has %d secrets, which is the limit; delete one first", maxSecrets)
		} else if err != nil || swapped > 0 {
			return failure(err)
		}
	}
}

// SecretsUndelivered reports whether a rig's shim may lack the newest secrets.
func (s *Store) SecretsUndelivered(ctx context.Context, ref link.Ref) (bool, error) {
	var latest, delivered *redis.StringCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		latest, delivered = pipe.HGet(ctx, keyspace(ref.Workspace).workspace(), "secrets_revision"), pipe.HGet(ctx, rowKey(ref), "secrets_delivered")
	})
	return latest.Val() != delivered.Val(), err
}

// SecretsDelivered notes the revision that a rig's shim took.
func (s *Store) SecretsDelivered(ctx context.Context, ref link.Ref, revision int64) error {
	return failure(s.redis.HSet(ctx, rowKey(ref), "secrets_delivered", revision).Err())
}
