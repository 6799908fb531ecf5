package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/link"
)

// Host is a shim as it last reported.
type Host struct {
	link.Host
	ID     string    `json:"id"`
	SeenAt time.Time `json:"seen_at"`
}

// SaveHost renews a host's lease.
func (s *Store) SaveHost(ctx context.Context, host Host) error {
	return failure(s.redis.HSet(ctx, hostsKey, host.ID, encode(host)).Err())
}

// Hosts lists every host by id, lapsed ones too.
func (s *Store) Hosts(ctx context.Context) ([]Host, error) { return values[Host](ctx, s, hostsKey) }

// ForgetHost drops a host from the list until it next reports.
func (s *Store) ForgetHost(ctx context.Context, id string) error {
	return failure(s.redis.HDel(ctx, hostsKey, id).Err())
}

// Placement is a hint that a rig may be on a host. It is written before the
// rig's row and removed after the rig ends.
type Placement struct {
	Rig  link.Ref `json:"rig"`
	Boot string   `json:"boot"`
	// Due is when the host must know the rig.
	Due time.Time `json:"due"`
}

// AddPlacement records a placement.
func (s *Store) AddPlacement(ctx context.Context, host string, placement Placement) error {
	return failure(s.redis.HSet(ctx, placementsKey(host), placement.Rig.ID, encode(placement)).Err())
}

// RemovePlacement drops a placement.
func (s *Store) RemovePlacement(ctx context.Context, host string, ref link.Ref) error {
	return failure(s.redis.HDel(ctx, placementsKey(host), ref.ID).Err())
}

// Placements lists a host's placements.
func (s *Store) Placements(ctx context.Context, host string) ([]Placement, error) {
	return values[Placement](ctx, s, placementsKey(host))
}

// values decodes a hash's values, in the order of its fields.
func values[T any](ctx context.Context, s *Store, key string) ([]T, error) {
	fields, err := s.redis.HGetAll(ctx, key).Result()
	if err != nil {
		return nil, failure(err)
	}
	items := make([]T, len(fields))
	for i, name := range slices.Sorted(maps.Keys(fields)) {
		if err := decode(fields[name], &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
