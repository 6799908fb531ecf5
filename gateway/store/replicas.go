package store

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/shim/rig"
)

// replicaWait is within replyTimeout.
const replicaWait = time.Second

// Enrolment stands for a workspace in AwaitReplicas: it is the hash tag of join tokens and removed hosts.
const Enrolment = "fleet"

// AwaitReplicas returns once every connected replica has all that was written to
// a workspace, so that no failover to one of them can undo it.
func (s *Store) AwaitReplicas(ctx context.Context, workspace string) (err error) {
	key := keyspace(workspace).key("replicated")
	var primary redis.Cmdable = s.redis
	if cluster, ok := s.redis.(*redis.ClusterClient); ok {
		if primary, err = cluster.MasterForKey(ctx, key); err != nil {
			return failure(err)
		}
	}
	info, err := primary.Info(ctx, "replication").Result()
	online := strings.Count(info, "state=online")
	if online == 0 {
		return failure(err)
	}
	// WAIT covers the last write of its own connection, and so all before that.
	pipe := primary.Pipeline()
	pipe.Set(ctx, key, "", replicaWait)
	confirmed := pipe.Do(ctx, "wait", online, replicaWait.Milliseconds())
	if _, err := pipe.Exec(ctx); err != nil {
		return failure(err)
	}
	if count, _ := confirmed.Int(); count < online {
		return rig.Errorf(rig.Unavailable, "the change is in force, but a replica of Redis has not confirmed it; if Redis fails over now, make it again")
	}
	return nil
}
