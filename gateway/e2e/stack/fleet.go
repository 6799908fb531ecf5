package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/local"
	"github.com/rigs/rigs/gateway/schema"
)

// Fleet is Redis, a gateway and a shim, each a process of its own.
type Fleet struct {
	Gateway, Shim *Daemon
	Admin         *client.Client

	binaries              Binaries
	dir                   string
	redis                 *local.Redis
	secret, operatorToken string
	at                    addresses
}

// Fleet starts the daemons apart, with one workspace. The path dir must be
// short enough to hold a socket.
func (b Binaries) Fleet(ctx context.Context, dir string, shimFlags ...string) (*Fleet, error) {
	redis, err := local.StartRedis(ctx, filepath.Join(dir, "redis"))
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		binaries: b, dir: dir, redis: redis,
		secret: rand.Text() + rand.Text(), operatorToken: rand.Text(),
		at: addresses{URL: "127.0.0.1:0", Link: "127.0.0.1:0"},
	}
	if err := f.start(ctx, shimFlags); err != nil {
		return nil, errors.Join(err, f.Stop())
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context, shimFlags []string) error {
	for _, role := range []string{"gateway", "shim"} {
		issue := f.binaries.Command(ctx, "cert", role, role+"-1", "--ca-dir", filepath.Join(f.dir, "ca"), "--out", f.identity(role))
		if output, err := issue.CombinedOutput(); err != nil {
			return fmt.Errorf("rig cert: %w\n%s", err, output)
		}
	}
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
	f.Admin = operator.WithToken(workspace.AdminToken)
	f.Shim, _, err = f.binaries.serve(ctx, append([]string{
		"shim", "--data-dir", filepath.Join(f.dir, "shim"), "--identity", f.identity("shim"),
		"--gateway", f.at.Link, "--link-listen", "127.0.0.1:0",
	}, shimFlags...)...)
	return err
}

func (f *Fleet) identity(role string) string { return filepath.Join(f.dir, role+".pem") }

// StartGateway starts a new gateway at the addresses of the last, which must have exited.
func (f *Fleet) StartGateway(ctx context.Context) (err error) {
	f.Gateway, f.at, err = f.binaries.serve(ctx,
		"gateway", "--redis", f.redis.URL(), "--identity", f.identity("gateway"),
		"--secret", f.secret, "--operator-token", f.operatorToken,
		"--listen", strings.TrimPrefix(f.at.URL, "http://"), "--link-listen", f.at.Link)
	return err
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
