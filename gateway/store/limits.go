package store

import (
	"cmp"
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// The rates of a workspace for which the operator has set none.
const (
	defaultOpensPerMinute   = 6000
	defaultActionsPerMinute = 600_000
)

// Limits reads a workspace's limits, and what it uses of them.
func (s *Store) Limits(ctx context.Context, workspace string) (schema.Limits, error) {
	k := keyspace(workspace)
	var stored, saved *redis.MapStringStringCmd
	var open *redis.IntCmd
	err := s.batch(ctx, func(pipe redis.Pipeliner) {
		stored, open, saved = pipe.HGetAll(ctx, k.workspace()), pipe.ZCard(ctx, k.live()), pipe.HGetAll(ctx, k.snapshots())
	})
	if err != nil {
		return schema.Limits{}, err
	}
	if stored.Val()["name"] == "" {
		return schema.Limits{}, errNoWorkspace
	}
	shelf, err := parseShelf(stored.Val(), saved.Val())
	read := func(field string) int { return int(counter(stored.Val()[field])) }
	return schema.Limits{
		Rigs: read("max_rigs"), MemoryMB: read("max_memory_mb"),
		OpensPerMinute:   cmp.Or(read("opens_per_minute"), defaultOpensPerMinute),
		ActionsPerMinute: cmp.Or(read("actions_per_minute"), defaultActionsPerMinute),
		Snapshots:        shelf.maxCount, SnapshotMB: int(shelf.maxBytes >> 20),
		RecordingMB: int(counter(cmp.Or(stored.Val()["max_recording_mb"], defaultRecordingMB))),
		Used: schema.Usage{
			Rigs: int(open.Val()), MemoryMB: read("memory_mb"),
			Snapshots: len(shelf.unexpired()), SnapshotMB: wholeMB(shelf.usedBytes()),
			RecordingMB: wholeMB(counter(stored.Val()["recorded_bytes"])),
		},
	}, err
}

func wholeMB(bytes int64) int { return int((bytes + 1<<20 - 1) >> 20) }

// ChangeLimits closes no rig, even if the workspace is then past a limit.
func (s *Store) ChangeLimits(ctx context.Context, workspace string, change schema.LimitsChange) error {
	var pairs []any
	for field, value := range map[string]*int{
		"max_rigs": change.Rigs, "max_memory_mb": change.MemoryMB,
		"opens_per_minute": change.OpensPerMinute, "actions_per_minute": change.ActionsPerMinute,
		"max_snapshots": change.Snapshots, "max_snapshot_mb": change.SnapshotMB, "max_recording_mb": change.RecordingMB,
	} {
		if value != nil {
			pairs = append(pairs, field, *value)
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	return s.setWorkspaceFields(ctx, workspace, pairs...)
}

// tooFast refuses what a rate limit counts.
func tooFast(what string, perMinute, waitS int64) error {
	err := rig.Errorf(rig.RateLimited, "the workspace is past its limit of %d %s a minute; try again in %d s, or ask the operator to raise it", perMinute, what, waitS)
	err.RetryAfterS = int(waitS)
	return err
}

func overQuota(format string, args ...any) error {
	return rig.Errorf(rig.RateLimited, format+"; close a rig, or ask the operator to raise it", args...)
}
