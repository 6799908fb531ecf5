package store

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	dialTimeout  = time.Second
	replyTimeout = 2 * time.Second
)

func parseOptions(redisURL string, authorities []*x509.Certificate) (*redis.Options, error) {
	options, err := redis.ParseURL(strings.TrimSpace(redisURL))
	if err != nil {
		// A password with a slash or a question mark ends up in the part that is quoted.
		if errors.As(err, new(*url.Error)) || strings.Contains(redisURL, "@") {
			err = errors.New("it must read like rediss://user:password@host:6379, with special characters percent-encoded")
		}
		return nil, fmt.Errorf("parse Redis URL: %w", err)
	}
	if len(authorities) > 0 {
		if options.TLSConfig == nil {
			return nil, errors.New("a CA for Redis needs a rediss:// URL")
		}
		options.TLSConfig.RootCAs = x509.NewCertPool()
		for _, authority := range authorities {
			options.TLSConfig.RootCAs.AddCert(authority)
		}
	}
	// A script whose reply was lost may have run, so none is sent again.
	options.MaxRetries, options.DialerRetries = -1, 1
	options.DialTimeout, options.PoolTimeout = dialTimeout, replyTimeout
	options.ReadTimeout, options.WriteTimeout = replyTimeout, replyTimeout
	// A pool of their own would keep pipelines that only read on a demoted primary.
	options.PipelinePoolSize = -1
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return options, nil
}

// connect asks the server whether it is part of a cluster.
func connect(ctx context.Context, options redis.Options) (*Store, error) {
	blocking := options
	blocking.PoolSize = maxEventReaders
	first := newSingle(options)
	info, err := first.Info(ctx, "cluster").Result()
	if err != nil {
		return nil, errors.Join(err, first.Close())
	}
	if !strings.Contains(info, "cluster_enabled:1") {
		return &Store{redis: first, readers: newSingle(blocking)}, nil
	}
	_ = first.Close() // It has nothing in flight.
	if options.Network != "tcp" || options.DB != 0 {
		return nil, errors.New("a cluster needs a redis:// or rediss:// URL with no database number")
	}
	return &Store{redis: newCluster(options), readers: newCluster(blocking)}, nil
}

// newSingle follows a name to a new primary. The client drops a connection that
// answers READONLY, and nothing was written, so the call can try the next one
// until it has a fresh one.
func newSingle(options redis.Options) *redis.Client {
	client := redis.NewClient(&options)
	client.AddHook(around(func(_ context.Context, call func() error) error {
		err := call()
		if redis.IsReadOnlyError(err) {
			for left := client.PoolStats().TotalConns + 1; left > 0 && redis.IsReadOnlyError(err); left-- {
				err = call()
			}
		}
		return err
	}))
	return client
}

func newCluster(o redis.Options) *redis.ClusterClient {
	cluster := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{o.Addr}, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		MaxRetries: o.MaxRetries, DialerRetries: o.DialerRetries, PoolSize: o.PoolSize, PipelinePoolSize: o.PipelinePoolSize,
		DialTimeout: o.DialTimeout, PoolTimeout: o.PoolTimeout, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		MaintNotificationsConfig: o.MaintNotificationsConfig, DisableRoutingPolicies: true,
	})
	cluster.OnNewNode(func(node *redis.Client) {
		node.AddHook(around(func(ctx context.Context, call func() error) error {
			err := call()
			if !replyLost(err) {
				return err
			}
			cluster.ReloadState(ctx)
			// The cluster's client would send the call again if it knew the cause.
			return errors.New("read reply: " + err.Error())
		}))
	})
	return cluster
}

// replyLost reports whether a call that failed may yet have run.
func replyLost(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	_, answered := errors.AsType[redis.Error](err)
	return err != nil && !answered && !errors.Is(err, redis.ErrClosed) && !errors.Is(err, context.Canceled)
}

// around is a redis.Hook that wraps commands and pipelines alike.
type around func(ctx context.Context, call func() error) error

func (around) DialHook(next redis.DialHook) redis.DialHook { return next }

func (a around) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		return a(ctx, func() error { return next(ctx, command) })
	}
}

func (a around) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		return a(ctx, func() error { return next(ctx, commands) })
	}
}
