package store

import (
	"context"
	"time"
)

// SaveSignin notes, by a digest of the code, which token a sign-in stands for.
func (s *Store) SaveSignin(ctx context.Context, token Token, digest string, life time.Duration) error {
	return failure(s.redis.Set(ctx, keyspace(token.WorkspaceID).signin(digest), token.ID, life).Err())
}

// SpendSignin uses a code up and gives its token's id, or "" if there is no such code.
func (s *Store) SpendSignin(ctx context.Context, workspace, digest string) (string, error) {
	id, err := s.redis.GetDel(ctx, keyspace(workspace).signin(digest)).Result()
	return id, failure(err)
}
