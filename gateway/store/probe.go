package store

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// ProbeLeases fails unless a host could renew its lease. Reads do not show that:
// a full Redis answers them, and so does a cluster that lacks a shard. So it
// writes a key in each slot that a renewal needs.
func (s *Store) ProbeLeases(ctx context.Context) error {
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		pipe.Set(ctx, "rigs:probe:{"+hostsKey+"}", 1, 0)
		pipe.Set(ctx, removedHostsKey+":probe", 1, 0)
	})
}
