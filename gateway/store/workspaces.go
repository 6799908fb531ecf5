package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// lastEventsLife is far longer than a deleted workspace's webhooks take over its last events.
const lastEventsLife = 7 * 24 * time.Hour

var swapSettingsScript = script("swap_settings")

var errNoWorkspace = rig.Errorf(rig.NotFound, "there is no such workspace")

// DefaultSettings are those of a new workspace.
func DefaultSettings() schema.Settings {
	return schema.Settings{
		ProductSite:   "usectrl.dev",
		MaxMemoryMB:   8192,
		MaxVCPUs:      8,
		MaxDiskMB:     32768,
		MaxTTLS:       24 * 60 * 60,
		ControlLeaseS: 60,
	}
}

func parseSettings(stored string) (schema.Settings, error) {
	settings := DefaultSettings()
	if stored == "" {
		return settings, nil
	}
	return settings, decode(stored, &settings)
}

// CreateWorkspace records a workspace. One that was deleted stays so.
func (s *Store) CreateWorkspace(ctx context.Context, id, name string) error {
	return failure(s.redis.HSetNX(ctx, keyspace(id).workspace(), "name", name).Err())
}

// DeleteWorkspace ends a workspace's tokens and lets it open no more rigs. Its
// rows and logs stay.
func (s *Store) DeleteWorkspace(ctx context.Context, id string) error {
	return s.setWorkspaceFields(ctx, id, "gone", true)
}

// ClearWorkspace drops what a deleted workspace no longer needs once its rigs
// are closed: its tokens, its secrets and, in time, its events.
func (s *Store) ClearWorkspace(ctx context.Context, id string) error {
	k := keyspace(id)
	tokens, err := s.redis.ZRange(ctx, k.tokens(), 0, -1).Result()
	if err != nil {
		return failure(err)
	}
	return s.batch(ctx, func(pipe redis.Pipeliner) {
		for _, token := range tokens {
			k.revoke(ctx, pipe, token)
		}
		pipe.Unlink(ctx, k.secrets(), k.recordings())
		pipe.HDel(ctx, k.workspace(), "recorded_bytes")
		pipe.Expire(ctx, k.events(), lastEventsLife)
	})
}

// GrantContainers says whether a workspace's new rigs may share a host's kernel.
func (s *Store) GrantContainers(ctx context.Context, id string, granted bool) error {
	return s.setWorkspaceFields(ctx, id, "containers", granted)
}

// ContainersGranted reads what GrantContainers wrote.
func (s *Store) ContainersGranted(ctx context.Context, id string) (bool, error) {
	granted, err := s.redis.HGet(ctx, keyspace(id).workspace(), "containers").Bool()
	return granted, failure(err)
}

func (s *Store) setWorkspaceFields(ctx context.Context, id string, pairs ...any) error {
	key := keyspace(id).workspace()
	known, err := s.redis.HExists(ctx, key, "name").Result()
	if err != nil {
		return failure(err)
	}
	if !known {
		return errNoWorkspace
	}
	return failure(s.redis.HSet(ctx, key, pairs...).Err())
}

// ChangeSettings stores what change makes of the current settings. It calls
// change again if another change came between.
func (s *Store) ChangeSettings(ctx context.Context, workspace string, change func(*schema.Settings)) (schema.Settings, error) {
	key := keyspace(workspace).workspace()
	for {
		old, err := s.redis.HGet(ctx, key, "settings").Result()
		if err := failure(err); err != nil {
			return schema.Settings{}, err
		}
		settings, err := parseSettings(old)
		if err != nil {
			return settings, err
		}
		change(&settings)
		swapped, err := swapSettingsScript.Run(ctx, s.redis, []string{key}, old, encode(settings), settings.LogCommands).Bool()
		if err != nil || swapped {
			return settings, failure(err)
		}
	}
}
