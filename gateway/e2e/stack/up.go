package stack

import (
	"context"
	"errors"

	"github.com/rigs/rigs/gateway/client"
)

// Up is a serving `rig up`.
type Up struct {
	*Daemon
	DataDir      string
	Credentials  client.Credentials
	Admin, Agent *client.Client
}

// Up starts `rig up` on a free port, and waits until a rig can be opened.
func (b Binaries) Up(ctx context.Context, dataDir string, flags ...string) (*Up, error) {
	daemon, _, err := b.serve(ctx, nil, append([]string{"up", "--data-dir", dataDir, "--listen", "127.0.0.1:0"}, flags...)...)
	if err != nil {
		return nil, err
	}
	up := &Up{Daemon: daemon, DataDir: dataDir}
	if up.Credentials, err = client.LoadCredentials(dataDir); err == nil {
		up.Admin, err = client.New(up.Credentials.URL, up.Credentials.AdminToken, nil)
	}
	if err != nil {
		return nil, errors.Join(err, daemon.Stop())
	}
	up.Agent = up.Admin.WithToken(up.Credentials.AgentToken)
	return up, nil
}
