// Package agent serves the guest protocol from inside a machine, as its PID 1.
package agent

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/guest/agent/process"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	minSecretBytes = 16
)

// Agent is the server.
type Agent struct {
	gate       netip.Addr
	identity   *identity
	runner     *process.Runner
	background *process.Background
	// calls are those that need the secret.
	calls wire.Mux

	mu sync.Mutex
	// secret is nil while the agent is unclaimed.
	secret []byte
	// trusted is the connection that last presented the secret.
	trusted *net.TCPConn
}

// New makes an agent that serves only gate. ownKernel says that the clock and
// the random number generator are this machine's to set.
func New(gate netip.Addr, ownKernel bool) (*Agent, error) {
	if err := account.JoinGroups(); err != nil {
		return nil, err
	}
	identity, err := newIdentity(ownKernel)
	if err != nil {
		return nil, fmt.Errorf("name the machine: %w", err)
	}
	if err := os.WriteFile("/etc/resolv.conf", []byte("nameserver "+gate.String()+"\n"), 0o644); err != nil {
		return nil, err
	}
	if !ownKernel {
		if err := process.WithholdAdmin(); err != nil {
			return nil, err
		}
	}
	runner, err := process.NewRunner()
	if err != nil {
		return nil, fmt.Errorf("set up cgroups: %w", err)
	}
	a := &Agent{gate: gate, identity: identity, runner: runner, background: process.NewBackground(runner)}
	a.calls = a.routes()
	return a, nil
}

// Serve answers connections for as long as the machine runs.
func (a *Agent) Serve(listener *net.TCPListener) {
	for {
		conn, err := pace.Accept(listener.AcceptTCP)
		if err != nil {
			return
		}
		// Closing with a reset leaves no timer running into a snapshot, and
		// keep-alives would wake an idle machine.
		_ = conn.SetLinger(0)
		_ = conn.SetKeepAlive(false)
		if conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() != a.gate {
			_ = conn.Close()
			continue
		}
		go a.serve(conn)
	}
}

func (a *Agent) serve(conn *net.TCPConn) {
	mux := make(wire.Mux, len(a.calls)+1)
	for name, handler := range a.calls {
		mux[name] = func(ctx context.Context, request []byte, stream *wire.Stream) (any, error) {
			if !a.trusts(conn) {
				return nil, rig.Errorf(rig.Unauthenticated, "the connection has not presented the secret")
			}
			return handler(ctx, request, stream)
		}
	}
	guest.HelloMethod.Handle(mux, func(_ context.Context, hello guest.Hello, _ *wire.Stream) (wire.None, error) {
		return wire.None{}, a.hello(conn, hello)
	})
	_ = mux.Serve(context.Background(), conn, wire.Options{MaxMessage: guest.MaxRequestBytes})
}

func (a *Agent) trusts(conn *net.TCPConn) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.trusted == conn
}

func (a *Agent) hello(conn *net.TCPConn, hello guest.Hello) error {
	if hello.Version != guest.Version {
		return rig.Errorf(rig.Unsupported, "the agent speaks version %d, not %d; use the rig-guest that was built with this shim", guest.Version, hello.Version)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	claimable := a.secret == nil || subtle.ConstantTimeCompare(a.secret, hello.Former) == 1
	if claimable && hello.Identity != nil && len(hello.Secret) >= minSecretBytes {
		if err := a.identity.claim(*hello.Identity, a.secret != nil); err != nil {
			return err
		}
		a.secret = hello.Secret
	}
	if a.secret == nil || subtle.ConstantTimeCompare(a.secret, hello.Secret) != 1 {
		return rig.Errorf(rig.Unauthenticated, "the agent has not been claimed with this secret")
	}
	// The shim dials again only if its last connection broke, which this end may
	// not have seen.
	if a.trusted != nil && a.trusted != conn {
		_ = a.trusted.Close()
	}
	a.trusted = conn
	return nil
}

func (a *Agent) release() {
	syscall.Sync()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.secret, a.trusted = nil, nil
}
