package store

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
)

// ClipboardPermission gives what an actor lets cross.
func (s *Store) ClipboardPermission(ctx context.Context, workspace, actor string) (schema.ClipboardPermission, error) {
	k := keyspace(workspace)
	var toRig, fromRig *redis.StringCmd
	var left *redis.DurationCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		toRig, fromRig, left = pipe.Get(ctx, k.toRig(actor)), pipe.Get(ctx, k.fromRig(actor)), pipe.PTTL(ctx, k.fromRig(actor))
	})
	if err != nil {
		return schema.ClipboardPermission{}, err
	}
	permission := schema.ClipboardPermission{
		ToRig: cmp.Or(schema.Consent(toRig.Val()), schema.Allow), FromRig: cmp.Or(schema.Consent(fromRig.Val()), schema.Ask),
	}
	if left.Val() > 0 {
		permission.FromRigUntil = time.Now().Add(left.Val()).UTC().Truncate(time.Second)
	}
	return permission, nil
}

// ChangeClipboardPermission stores an actor's answers.
func (s *Store) ChangeClipboardPermission(ctx context.Context, workspace, actor string, change schema.ClipboardChange) error {
	k := keyspace(workspace)
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		for key, consent := range map[string]schema.Consent{k.toRig(actor): change.ToRig, k.fromRig(actor): change.FromRig} {
			switch consent {
			case schema.Allow, schema.Ask:
				pipe.Del(ctx, key)
			case schema.TenMinutes:
				pipe.Set(ctx, key, string(consent), 10*time.Minute)
			case schema.Deny, schema.Always:
				pipe.Set(ctx, key, string(consent), 0)
			}
		}
	})
}
