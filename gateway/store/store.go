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
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
	"golang.org/x/time/rate"

	"github.com/rigs/rigs/shim/rig"
)

// format is the version of the keyspace.
const format = 1

const (
	dialTimeout  = time.Second
	replyTimeout = 2 * time.Second
)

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

// Store is a connection pool to one Redis.
type Store struct {
	redis *redis.Client
	// readers is for calls that block, which would starve the others.
	readers *redis.Client
}

// Open connects, and refuses a keyspace that a newer gateway wrote.
func Open(ctx context.Context, redisURL string) (*Store, error) {
	options, err := redis.ParseURL(redisURL)
	if err != nil {
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err // The rest repeats the password.
		}
		return nil, fmt.Errorf("parse Redis URL: %w", err)
	}
	// A script whose reply was lost may have run, so none is sent again.
	options.MaxRetries, options.DialerRetries = -1, 1
	options.DialTimeout, options.PoolTimeout = dialTimeout, replyTimeout
	options.ReadTimeout, options.WriteTimeout = replyTimeout, replyTimeout
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	blocking := *options
	blocking.PoolSize = maxEventReaders
	s := &Store{redis: redis.NewClient(options), readers: redis.NewClient(&blocking)}
	if err := s.stamp(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open Redis at %s: %w", options.Addr, err), s.Close())
	}
	return s, nil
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

var outageLog = rate.Sometimes{Interval: 10 * time.Second}

// failure logs the cause, which names addresses that callers should not see.
func failure(err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		outageLog.Do(func() { slog.Error("call Redis", "error", err) })
	}
	if redis.HasErrorPrefix(err, "MISCONF") || redis.HasErrorPrefix(err, "OOM") {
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
