package store

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/shim/link"
)

// Egress is a rig's allowlist, in canonical spelling.
type Egress struct {
	// Revision starts at 1.
	Revision int64    `json:"revision"`
	Allow    []string `json:"allow"`
	// Deny gives the id of the token that set each entry.
	Deny map[string]string `json:"deny"`
}

// Link gives the list as a shim takes it.
func (e Egress) Link() link.Egress {
	return link.Egress{Revision: e.Revision, Allow: e.Allow, Deny: slices.Sorted(maps.Keys(e.Deny))}
}

// Egress reads a rig's allowlist. Append changes it.
func (s *Store) Egress(ctx context.Context, ref link.Ref) (Egress, error) {
	var egress Egress
	stored, err := s.redis.Get(ctx, egressKey(ref)).Result()
	if errors.Is(err, redis.Nil) {
		record, err := s.record(ctx, ref)
		if err != nil {
			return egress, err
		}
		stored = record.Egress
	} else if err != nil {
		return egress, failure(err)
	}
	return egress, decode(stored, &egress)
}

// EgressDelivered notes the revision that a rig's shim took. Noting an old one
// late only makes the newest be sent again.
func (s *Store) EgressDelivered(ctx context.Context, ref link.Ref, revision int64) error {
	return failure(s.redis.HSet(ctx, rowKey(ref), "egress_delivered", revision).Err())
}
