package store

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
)

// Opener is who opened a rig.
type Opener struct {
	// TokenID is that of the token which stands for the principal.
	TokenID string `json:"token_id"`
	// Agent is the principal, if that is an agent.
	Agent string `json:"agent,omitzero"`
}

// NewOpener describes the holder of a token.
func NewOpener(token Token, principal string) Opener {
	return Opener{TokenID: token.root(), Agent: token.agent(principal)}
}

// agent gives the principal if it is an agent, and else nothing.
func (t Token) agent(principal string) string {
	if t.Kind != schema.Agent {
		return ""
	}
	return principal
}

// Abandoned finds the rigs whose workspace was deleted, or that have lost their
// members: the token that opened one is revoked, that of the agent which drove
// it last no longer works, and nobody holds control. It takes one round trip.
func (s *Store) Abandoned(ctx context.Context, rows []Rig) (map[link.Ref]bool, error) {
	read := map[string]*redis.SliceCmd{}
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		ask := func(key string, fields ...string) {
			if read[key] == nil {
				read[key] = pipe.HMGet(ctx, key, fields...)
			}
		}
		for _, row := range rows {
			k := keyspace(row.WorkspaceID)
			ask(k.workspace(), "gone")
			ask(k.token(row.Opener.TokenID), "hash", "info")
			ask(k.token(row.driverToken), "hash", "info")
		}
	})
	if err != nil {
		return nil, err
	}
	has := func(key string, field int) bool { return read[key].Val()[field] != nil }
	abandoned := map[link.Ref]bool{}
	for _, row := range rows {
		k := keyspace(row.WorkspaceID)
		opener, driver := k.token(row.Opener.TokenID), k.token(row.driverToken)
		// A token that expires leaves nothing behind, and one that is revoked its info.
		revoked := !has(opener, 0) && has(opener, 1)
		abandoned[row.Ref()] = !row.Over() && (has(k.workspace(), 0) || revoked && !has(driver, 0) && row.Control.Holder == "")
	}
	return abandoned, nil
}
