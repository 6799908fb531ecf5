package store

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxMakers bounds a line of working tokens, each made by the one before.
	maxMakers = 64
	// revocationPage is how many tokens are listed, or ended, in one round trip.
	revocationPage = 1000
)

// Makers gives the MadeBy of a token that maker makes. Those that have ended are
// left out, so that replacing a token time after time lengthens no line.
func (s *Store) Makers(ctx context.Context, maker Token) ([]string, error) {
	works := map[string]*redis.BoolCmd{}
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		for _, id := range maker.MadeBy {
			works[id] = pipe.HExists(ctx, keyspace(maker.WorkspaceID).token(id), "hash")
		}
	})
	makers := slices.DeleteFunc(slices.Clone(maker.MadeBy), func(id string) bool { return !works[id].Val() })
	if err == nil && len(makers) >= maxMakers {
		err = rig.Errorf(rig.Forbidden, "this token stems from %d others, and can make no more; use one of those", maxMakers)
	}
	return append(makers, maker.ID), err
}

// TokensMadeBy lists the working tokens that stem from one, at any depth.
func (s *Store) TokensMadeBy(ctx context.Context, workspace, id string) (all []schema.Token, err error) {
	for page := (Page{Limit: revocationPage}); ; {
		var made []schema.Token
		made, page.Cursor, err = s.Tokens(ctx, workspace, page, func(token schema.Token) bool {
			return token.ParentID == "" && slices.Contains(token.MadeBy, id)
		})
		if all = append(all, made...); err != nil || page.Cursor == 0 {
			return all, err
		}
	}
}

// RevokeLine ends a token and those that stem from it, but for the spared. None of
// them can make another meanwhile. It ends last, so a failed call can be repeated.
func (s *Store) RevokeLine(ctx context.Context, workspace, id string, spared func(schema.Token) bool) error {
	k := keyspace(workspace)
	if err := failure(s.redis.HSet(ctx, k.token(id), "ending", 1).Err()); err != nil {
		return err
	}
	made, err := s.TokensMadeBy(ctx, workspace, id)
	if err != nil {
		return err
	}
	for tokens := range slices.Chunk(slices.DeleteFunc(made, spared), revocationPage) {
		err := s.batch(ctx, func(pipe redis.Pipeliner) {
			for _, token := range tokens {
				k.revoke(ctx, pipe, token.ID)
			}
		})
		if err != nil {
			return err
		}
	}
	return s.RevokeToken(ctx, workspace, id)
}
