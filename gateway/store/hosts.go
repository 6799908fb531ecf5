package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/shim/link"
)

// drainsKey is a hash of drainOrder by host id.
const drainsKey = "rigs:drains"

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

// DrainNoLaterThan starts the host's drain, or brings its deadline forward.
func (h *Host) DrainNoLaterThan(deadline time.Time) {
	if h.DrainBy.IsZero() || deadline.Before(h.DrainBy) {
		h.DrainBy = deadline
	}
}

// drainOrder is the operator's wish. It binds one run of a shim, so that a host
// takes rigs again once it is restarted.
type drainOrder struct {
	Boot     string    `json:"boot"`
	Deadline time.Time `json:"deadline"`
}

// OrderDrain records host.DrainBy apart from what the host reports.
func (s *Store) OrderDrain(ctx context.Context, host Host) error {
	return failure(s.redis.HSet(ctx, drainsKey, host.ID, encode(drainOrder{Boot: host.Boot, Deadline: host.DrainBy})).Err())
}

// DrainDeadline gives the deadline ordered for one run of a shim, or zero.
func (s *Store) DrainDeadline(ctx context.Context, id, boot string) (time.Time, error) {
	stored, err := s.redis.HGet(ctx, drainsKey, id).Result()
	if err != nil {
		return time.Time{}, failure(err)
	}
	return orderedDeadline(stored, boot)
}

func orderedDeadline(stored, boot string) (time.Time, error) {
	if stored == "" {
		return time.Time{}, nil
	}
	var order drainOrder
	if err := decode(stored, &order); err != nil || order.Boot != boot {
		return time.Time{}, err
	}
	return order.Deadline, nil
}

// Hosts lists every host by id, lapsed ones too. A drain shows from the moment
// that it is ordered.
func (s *Store) Hosts(ctx context.Context) ([]Host, error) {
	hashes, err := s.hashes(ctx, []string{hostsKey, drainsKey})
	if err != nil {
		return nil, err
	}
	hosts, err := decodeValues[Host](hashes[0])
	for i, host := range hosts {
		deadline, err := orderedDeadline(hashes[1][host.ID], host.Boot)
		if err != nil {
			return nil, err
		}
		if !deadline.IsZero() {
			hosts[i].DrainNoLaterThan(deadline)
		}
	}
	return hosts, err
}

// ForgetHost drops a host from the list until it next reports.
func (s *Store) ForgetHost(ctx context.Context, id string) error {
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		pipe.HDel(ctx, hostsKey, id)
		pipe.HDel(ctx, drainsKey, id)
	})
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
	return decodeValues[T](fields)
}

func decodeValues[T any](fields map[string]string) ([]T, error) {
	items := make([]T, len(fields))
	for i, name := range slices.Sorted(maps.Keys(fields)) {
		if err := decode(fields[name], &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
