package store

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
)

const (
	// archiveQueueKey is a sorted set of "WORKSPACE/RIG", scored by the Unix
	// microsecond at which each began to wait.
	archiveQueueKey = "rigs:archive_queue"
	archiveBatch    = 16
	archivePoll     = 2 * time.Second
)

var (
	takeDueScript   = script("take_due")
	finishDueScript = script("finish_due")
)

// queueForArchive has some gateway look at a rig, which has waited since then.
func (s *Store) queueForArchive(ctx context.Context, ref link.Ref, since time.Time) error {
	member := redis.Z{Member: ref.Workspace + "/" + ref.ID, Score: float64(since.UnixMicro())}
	return failure(s.redis.ZAdd(ctx, archiveQueueKey, member).Err())
}

// KeepArchive moves rigs and long logs to the archive once they have waited that
// long, until ctx ends. What fails waits as long again. Every step is safe to
// repeat and to race, so the queue only spreads the work between gateways.
func (s *Store) KeepArchive(ctx context.Context, wait time.Duration) {
	for s.Archive != nil && ctx.Err() == nil {
		taken, err := s.archiveDue(ctx, wait)
		if err != nil && ctx.Err() == nil {
			slog.Warn("archive rigs, which stay in Redis meanwhile", "error", err)
		}
		if err != nil || taken < archiveBatch {
			_ = pace.Sleep(ctx, min(wait, archivePoll))
		}
	}
}

func (s *Store) archiveDue(ctx context.Context, wait time.Duration) (taken int, err error) {
	now, keys := time.Now(), []string{archiveQueueKey}
	due, err := takeDueScript.Run(ctx, s.redis, keys, now.Add(-wait).UnixMicro(), now.UnixMicro(), archiveBatch).StringSlice()
	if err != nil {
		return 0, failure(err)
	}
	var work errgroup.Group
	for _, member := range due {
		work.Go(func() error {
			workspace, id, _ := strings.Cut(member, "/")
			if err := s.archive(ctx, link.Ref{Workspace: workspace, ID: id}); errors.Is(err, ErrStale) {
				return nil // It comes round again.
			} else if err != nil {
				return err
			}
			return failure(finishDueScript.Run(ctx, s.redis, keys, member, now.UnixMicro()).Err())
		})
	}
	return len(due), work.Wait()
}

// swap runs a script that answers 0 if what it rests on has changed.
func (s *Store) swap(ctx context.Context, swapper *redis.Script, keys []string, args ...any) error {
	swapped, err := swapper.Run(ctx, s.redis, keys, args...).Bool()
	if err == nil && !swapped {
		return ErrStale
	}
	return failure(err)
}
