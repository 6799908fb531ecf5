package store

import (
	"cmp"
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
)

// consents is a hash of the lasting answers of a token's actors, unless they are
// the default. It ends with the token.
func (k keyspace) consents(token string) string { return k.key("clipboard:" + token) }

// briefConsent exists while an actor's schema.TenMinutes lasts.
func (k keyspace) briefConsent(actor string) string { return k.key("clipboard_brief:" + actor) }

func consentFields(actor string) (toRig, fromRig string) { return "to " + actor, "from " + actor }

// ClipboardPermission gives what an actor lets cross.
func (s *Store) ClipboardPermission(ctx context.Context, workspace, actor string) (schema.ClipboardPermission, error) {
	k := keyspace(workspace)
	consents := k.consents(actorToken(actor))
	to, from := consentFields(actor)
	var toRig, fromRig *redis.StringCmd
	var left *redis.DurationCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		toRig, fromRig, left = pipe.HGet(ctx, consents, to), pipe.HGet(ctx, consents, from), pipe.PTTL(ctx, k.briefConsent(actor))
	})
	if err != nil {
		return schema.ClipboardPermission{}, err
	}
	permission := schema.ClipboardPermission{
		ToRig: cmp.Or(schema.Consent(toRig.Val()), schema.Allow), FromRig: cmp.Or(schema.Consent(fromRig.Val()), schema.Ask),
	}
	if left.Val() > 0 {
		permission.FromRig, permission.FromRigUntil = schema.TenMinutes, time.Now().Add(left.Val()).UTC().Truncate(time.Second)
	}
	return permission, nil
}

// ChangeClipboardPermission stores an actor's answers.
func (s *Store) ChangeClipboardPermission(ctx context.Context, workspace, actor string, change schema.ClipboardChange) error {
	k, token := keyspace(workspace), actorToken(actor)
	tokenLife, err := s.redis.PTTL(ctx, k.token(token)).Result()
	if err != nil {
		return failure(err)
	}
	to, from := consentFields(actor)
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		for field, consent := range map[string]schema.Consent{to: change.ToRig, from: change.FromRig} {
			switch consent {
			case schema.Allow, schema.Ask, schema.TenMinutes:
				pipe.HDel(ctx, k.consents(token), field)
			case schema.Deny, schema.Always:
				pipe.HSet(ctx, k.consents(token), field, string(consent))
			}
		}
		if change.FromRig == schema.TenMinutes {
			pipe.Set(ctx, k.briefConsent(actor), "", 10*time.Minute)
		} else if change.FromRig != "" {
			pipe.Del(ctx, k.briefConsent(actor))
		}
		if tokenLife > 0 {
			pipe.PExpire(ctx, k.consents(token), tokenLife)
		}
	})
}
