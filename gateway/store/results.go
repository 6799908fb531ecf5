package store

import (
	"context"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
)

var announceScript = script("shared", "announce")

// AnnounceResults emits one event for each outcome of a detached action on host.
func (s *Store) AnnounceResults(ctx context.Context, host string, outcomes []link.Outcome) error {
	for _, o := range outcomes {
		if o.Notice == 0 {
			continue
		}
		keys := []string{rowKey(o.Ref), keyspace(o.Workspace).events()}
		if err := announceScript.Run(ctx, s.redis, keys, host, o.Notice, o.Seq, o.Outcome, schema.ResultPath(o.ID, o.Seq)).Err(); err != nil {
			return failure(err)
		}
	}
	return nil
}
