package store

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// scriptRun is one run of a script, and then its reply.
type scriptRun struct {
	keys  []string
	args  []any
	reply *redis.Cmd
}

// runEach makes all the runs in one round trip, once Redis has the script.
func runEach[K comparable](ctx context.Context, s *Store, script *redis.Script, runs map[K]*scriptRun) error {
	if len(runs) > 1 {
		pipe := s.redis.Pipeline()
		for _, run := range runs {
			run.reply = script.EvalSha(ctx, pipe, run.keys, run.args...)
		}
		_, _ = pipe.Exec(ctx) // Each reply has its own error.
	}
	for _, run := range runs {
		if run.reply == nil || redis.HasErrorPrefix(run.reply.Err(), "NOSCRIPT") {
			run.reply = script.Run(ctx, s.redis, run.keys, run.args...)
		}
		if err := failure(run.reply.Err()); err != nil {
			return err
		}
	}
	return nil
}
