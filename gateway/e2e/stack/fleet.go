package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/local"
	"github.com/rigs/rigs/gateway/schema"
)

// Fleet is Redis, a gateway and a shim, each a process of its own.
type Fleet struct {
	Gateway, Shim   *Daemon
	Operator, Admin *client.Client
	AdminToken      string
	// GatewayFlags are added when a gateway is next started.
	GatewayFlags []string
	// Env is added when any daemon is next started.
	Env []string

	binaries              Binaries
	dir                   string
	redis                 *local.Redis
	secret, operatorToken string
	at                    addresses
}

// Fleet starts the daemons apart, with one workspace. The path dir must be
// short enough to hold a socket.
func (b Binaries) Fleet(ctx context.Context, dir string, shimFlags ...string) (*Fleet, error) {
	f, err := b.Hostless(ctx, dir)
	if err != nil {
		return nil, err
	}
	if f.Shim, err = f.AddShim(ctx, "shim-1", shimFlags...); err != nil {
		return nil, errors.Join(err, f.Stop())
	}
	return f, nil
}

// Hostless is Fleet with no shim.
func (b Binaries) Hostless(ctx context.Context, dir string) (*Fleet, error) {
	redis, err := local.StartRedis(ctx, filepath.Join(dir, "redis"))
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		binaries: b, dir: dir, redis: redis,
		secret: rand.Text() + rand.Text(), operatorToken: rand.Text(),
		at: addresses{URL: "127.0.0.1:0", Link: "127.0.0.1:0"},
	}
	if err := f.start(ctx); err != nil {
		return nil, errors.Join(err, f.Stop())
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context) error {
	if err := f.StartGateway(ctx); err != nil {
		return err
	}
	operator, err := client.New(f.at.URL, f.operatorToken, nil)
	if err != nil {
		return err
	}
	workspace, err := operator.CreateWorkspace(ctx, "fleet")
	if err == nil {
		err = operator.ChangeWorkspace(ctx, workspace.ID, schema.WorkspaceChange{AllowContainers: true})
	}
	if err != nil {
		return err
	}
	f.Operator, f.Admin, f.AdminToken = operator, operator.WithToken(workspace.AdminToken), workspace.AdminToken
	return nil
}

// URL is where the gateway takes requests.
func (f *Fleet) URL() string { return f.at.URL }

// Link is where the gateway takes reports.
func (f *Fleet) Link() string { return f.at.Link }

// RedisURL is where the gateway reaches Redis.
func (f *Fleet) RedisURL() string { return f.redis.URL() }

// AddShim joins one more shim, which the caller stops.
func (f *Fleet) AddShim(ctx context.Context, name string, flags ...string) (*Daemon, error) {
	token, err := f.Operator.CreateJoinToken(ctx, schema.JoinTokenRequest{})
	if err != nil {
		return nil, err
	}
	return f.StartShim(ctx, name, append([]string{"--join-token", token.Secret}, flags...)...)
}

// StartShim starts a shim, in the data folder that it had last, and waits until it has reported.
func (f *Fleet) StartShim(ctx context.Context, name string, flags ...string) (*Daemon, error) {
	shim, _, err := f.binaries.serve(ctx, f.Env, append([]string{
		"shim", "--name", name, "--data-dir", filepath.Join(f.dir, name), "--gateway", f.at.Link, "--link-listen", "127.0.0.1:0",
	}, flags...)...)
	return shim, err
}

// OperatorFlags point a client command at the fleet, as its operator.
func (f *Fleet) OperatorFlags() []string {
	return []string{"--url", f.at.URL, "--token", f.operatorToken}
}

// StartGateway starts a new gateway at the addresses of the last, which must have exited.
func (f *Fleet) StartGateway(ctx context.Context) (err error) {
	f.Gateway, f.at, err = f.binaries.serve(ctx, f.Env, append([]string{
		"gateway", "--redis", f.redis.URL(),
		"--secret", f.secret, "--operator-token", f.operatorToken,
		"--listen", strings.TrimPrefix(f.at.URL, "http://"), "--link-listen", f.at.Link,
	}, f.GatewayFlags...)...)
	return err
}

// Reconfigure adds to Env, sets GatewayFlags and restarts the gateway.
func (f *Fleet) Reconfigure(ctx context.Context, env map[string]string, gatewayFlags []string) error {
	for name, value := range env {
		f.Env = append(f.Env, name+"="+value)
	}
	f.GatewayFlags = gatewayFlags
	if err := f.Gateway.Stop(); err != nil {
		return err
	}
	return f.StartGateway(ctx)
}

// Stop stops the shim, the gateway and Redis, in that order.
func (f *Fleet) Stop() error {
	defer f.redis.Stop()
	var err error
	for _, daemon := range []*Daemon{f.Shim, f.Gateway} {
		if daemon != nil {
			err = errors.Join(err, daemon.Stop())
		}
	}
	return err
}
