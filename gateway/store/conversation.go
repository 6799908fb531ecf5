package store

import (
	"context"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// Sibling reads the open rig of a model in row's space and conversation, or
// gives ErrNoRig.
func (s *Store) Sibling(ctx context.Context, row Rig, model rig.Model) (Rig, error) {
	id, err := s.redis.HGet(ctx, keyspace(row.WorkspaceID).slots(), slot(row.Space, row.ConversationID, model)).Result()
	if err := failure(err); err != nil {
		return Rig{}, err
	}
	return s.Rig(ctx, link.Ref{Workspace: row.WorkspaceID, ID: id})
}
