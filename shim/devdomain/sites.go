// Package devdomain leads one browser's connections to localhost, and to dev
// domains, to the terminal of its conversation. It runs in the shim, behind the
// gate, so no key enters a guest.
package devdomain

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/tunnel"
)

const (
	httpPort  = 80
	httpsPort = 443
	// reachLimit allows for waking a terminal under emulation.
	reachLimit = 30 * time.Second
	// callsPerSecond bounds what one browser's pages can ask of a gateway.
	callsPerSecond = 2000
)

var errSlow = fmt.Errorf("the terminal did not answer in %v", reachLimit)

// reserved are the guest agent's port and the automation ports.
var reserved = []uint16{guest.Port, 9222, 9223}

// CheckPort refuses the ports that no page may reach, in either machine.
func CheckPort(port uint16) error {
	if slices.Contains(reserved, port) {
		return fmt.Errorf("port %d is reserved; serve on another", port)
	}
	return nil
}

// OpenAuthority loads a data directory's authority for dev domains, creating it
// on first use.
func OpenAuthority(dataDir string) (*certs.SiteAuthority, error) {
	return certs.OpenSiteAuthority(filepath.Join(dataDir, "rigs", "tls", "dev-ca.pem"), "Rigs dev domains CA", "test", "localhost")
}

// Terminal is whichever terminal the browser's conversation has at the time of a
// call. Its errors are shown to the agent and to pages.
type Terminal interface {
	// Find gives the port that a dev domain leads to.
	Find(ctx context.Context, domain string) (uint16, error)
	// Dial gives a connection that outlasts ctx.
	Dial(ctx context.Context, port uint16) (Conn, error)
}

// Conn is a connection to a port of the terminal.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Sites is the egressdns.Detour of one browser.
type Sites struct {
	authority *certs.SiteAuthority
	terminal  Terminal
	calls     *rate.Limiter
	misses    missLog
}

// New makes Sites that serve HTTPS under authority.
func New(authority *certs.SiteAuthority, terminal Terminal) *Sites {
	return &Sites{authority: authority, terminal: terminal, calls: rate.NewLimiter(callsPerSecond, callsPerSecond)}
}

// Wants implements egressdns.Detour. Browsers look up no name under localhost.
func (s *Sites) Wants(name string) bool {
	label, ok := strings.CutSuffix(name, ".test")
	return ok && !strings.Contains(label, ".")
}

// Carry implements egressdns.Detour.
func (s *Sites) Carry(ctx context.Context, name string, port uint16, accept func() (egressdns.Stream, error)) bool {
	if name != "" {
		if _, err := s.find(ctx, name); err != nil {
			s.misses.add(Miss{Address: name, Reason: err.Error(), Outside: true})
			return false
		}
	}
	if port == httpPort || port == httpsPort {
		if browser, err := accept(); err == nil {
			s.serveWeb(ctx, browser, port == httpsPort)
		}
		return true
	}
	server, err := s.dial(ctx, port)
	if err != nil {
		s.misses.add(Miss{Address: fmt.Sprint(cmp.Or(name, "localhost"), ":", port), Reason: err.Error()})
		return true
	}
	defer server.Close()
	if browser, err := accept(); err == nil {
		_ = tunnel.Join(ctx, browser, server) // A failure reaches both ends as a reset.
	}
	return true
}

func (s *Sites) find(ctx context.Context, domain string) (uint16, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, reachLimit, errSlow)
	defer cancel()
	if err := s.calls.Wait(ctx); err != nil {
		return 0, err
	}
	return s.terminal.Find(ctx, domain)
}

func (s *Sites) dial(ctx context.Context, port uint16) (Conn, error) {
	if err := CheckPort(port); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, reachLimit, errSlow)
	defer cancel()
	if err := s.calls.Wait(ctx); err != nil {
		return nil, err
	}
	return s.terminal.Dial(ctx, port)
}
