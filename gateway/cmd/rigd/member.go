package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim"
	"github.com/rigs/rigs/shim/autoscale"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// memberFlags say how a shim enters a fleet and leaves it.
type memberFlags struct {
	JoinToken       string      `placeholder:"TOKEN" help:"From 'rig hosts token create', for the first start. Prefer the variable: others can read flags."`
	Name            string      `help:"The id under which this host joins. By default, its host name."`
	AWSGroup        string      `name:"aws-group" placeholder:"NAME" help:"The EC2 Auto Scaling group of this host: publish memory for it, and drain when it says."`
	AWSDrainTimeout cli.Seconds `name:"aws-drain-timeout" default:"8h" help:"How long rigs then get to finish."`
}

// serve runs a host until it is stopped, drained or removed.
func (f memberFlags) serve(ctx context.Context, host *shim.Shim, l shim.Link, dataDir string) (err error) {
	// The tools that build packs would inherit it.
	if err := os.Unsetenv("RIG_JOIN_TOKEN"); err != nil {
		return err
	}
	path := filepath.Join(dataDir, "fleet", "host.pem")
	if l.Identity, err = f.identity(ctx, path, l.Gateways); err != nil {
		return err
	}
	run := func() error {
		err := host.Run(ctx, l)
		if rig.HasCode(err, rig.Forbidden) {
			err = fmt.Errorf("%w; to join again, delete %s and pass --join-token", err, path)
		}
		return err
	}
	if f.AWSGroup == "" {
		return run()
	}
	member, err := autoscale.New(ctx, f.AWSGroup, f.AWSDrainTimeout.Duration())
	if err != nil {
		return err
	}
	return member.Run(ctx, host, run)
}

// identity loads the host's certificate, or joins if it has none that is valid.
func (f memberFlags) identity(ctx context.Context, path string, gateways []string) (*certs.Identity, error) {
	identity, err := certs.LoadIdentity(path)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, certs.ErrExpired) {
		if err == nil {
			err = f.checkSameHost(identity, path)
		}
		return identity, err
	}
	if f.JoinToken == "" {
		return nil, fmt.Errorf("this host must join a fleet (%w); set RIG_JOIN_TOKEN to what `rig hosts token create` prints", err)
	}
	token, err := link.ParseJoinToken(f.JoinToken)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSpace(f.Name)
	if name == "" {
		if name, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("%w; name this host with --name", err)
		}
	}
	return link.Join(ctx, gateways, token, name, path)
}

// checkSameHost keeps a saved identity from overruling the flags in silence.
func (f memberFlags) checkSameHost(identity *certs.Identity, path string) error {
	if name := strings.TrimSpace(f.Name); name != "" && name != identity.Name() {
		return fmt.Errorf("this host joined as %s; to join as %s, delete %s", identity.Name(), name, path)
	}
	if token, err := link.ParseJoinToken(f.JoinToken); err == nil && token.Authority != identity.Authority() {
		return fmt.Errorf("this host is in another fleet than the join token's; to move it, delete %s", path)
	}
	return nil
}
