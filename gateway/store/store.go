// Package store keeps the gateways' state in Redis.
//
// A workspace's keys carry its id as their hash tag, and each script names all
// of its keys. The keys outside a workspace (hosts, placements, retries of
// workspace creation) are never used in a script with those inside one.
//
// A Redis failure is a *rig.Error with the code rig.Unavailable.
package store

import (
	"context"
	"crypto/x509"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/time/rate"

	"github.com/rigs/rigs/gateway/archive"
	"github.com/rigs/rigs/shim/rig"
)

// format is the version of the keyspace.
const format = 1

//go:embed lua
var scripts embed.FS

// script joins the files that it names.
func script(names ...string) *redis.Script {
	var source []byte
	for _, name := range names {
		part, err := scripts.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

// The client would print a line for every failed dial.
func init() { logging.Disable() }

// Store is a connection pool to one Redis, or to a cluster.
type Store struct {
	// Archive, if set, takes closed rigs and long logs. Set it before any other call.
	Archive *archive.Archive

	redis redis.UniversalClient
	// readers is for calls that block, which would starve the others.
	readers redis.UniversalClient
}

// Open connects, and refuses a keyspace that a newer gateway wrote. Any
// authorities take the place of the system's.
func Open(ctx context.Context, redisURL string, authorities ...*x509.Certificate) (*Store, error) {
	options, err := parseOptions(redisURL, authorities)
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, *options)
	if err == nil {
		if err = s.stamp(ctx); err == nil {
			return s, nil
		}
		err = errors.Join(err, s.Close())
	}
	return nil, fmt.Errorf("open Redis at %s: %w", options.Addr, err)
}

func (s *Store) stamp(ctx context.Context) error {
	if err := s.redis.SetNX(ctx, formatKey, format, 0).Err(); err != nil {
		return err
	}
	found, err := s.redis.Get(ctx, formatKey).Int()
	if err == nil && found > format {
		return fmt.Errorf("its data has format %d and this gateway reads format %d; upgrade the gateway", found, format)
	}
	return err
}

// Close ends the connections.
func (s *Store) Close() error { return errors.Join(s.redis.Close(), s.readers.Close()) }

// Ping checks that Redis answers.
func (s *Store) Ping(ctx context.Context) error { return failure(s.redis.Ping(ctx).Err()) }

var (
	outageLog = rate.Sometimes{Interval: 10 * time.Second}
	failures  = promauto.NewCounter(prometheus.CounterOpts{Name: "rigs_gateway_redis_errors_total", Help: "Calls to Redis that failed."})
)

// failure logs the cause, which names addresses that callers should not see.
func failure(err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		failures.Inc()
		outageLog.Do(func() { slog.Error("call Redis", "error", err) })
	}
	switch unsaved := redis.HasErrorPrefix(err, "MISCONF"); {
	case unsaved && strings.Contains(err.Error(), "No space left"):
		return rig.Errorf(rig.Unavailable, "Redis refuses writes because its disk is full; free some room there")
	case unsaved || redis.HasErrorPrefix(err, "OOM"):
		return rig.Errorf(rig.Unavailable, "Redis refuses writes, as when its disk or memory is full; the gateway's log has the cause")
	}
	return rig.Errorf(rig.Unavailable, "the gateway cannot reach Redis; try again shortly")
}

// batch sends commands in one round trip. A missing key is no error.
func (s *Store) batch(ctx context.Context, queue func(redis.Pipeliner)) error {
	pipe := s.redis.Pipeline()
	queue(pipe)
	commands, err := pipe.Exec(ctx)
	for _, command := range commands {
		if err := failure(command.Err()); err != nil {
			return err
		}
	}
	return failure(err)
}
