// Package devdomain leads one browser's connections to localhost, and to dev
// domains, to the terminal of its conversation. It runs in the shim, behind the
// gate, so no key enters a guest.
package devdomain

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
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
	// recentLimit is how long an answer about a dev domain serves the parts of a page.
	recentLimit = time.Second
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
	latest    atomic.Pointer[finding]
}

// finding is where a dev domain led at some time.
type finding struct {
	domain string
	port   uint16
	at     time.Time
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
	noted := func(err error) error {
		if err != nil {
			s.misses.add(Miss{Address: fmt.Sprint(cmp.Or(name, "localhost"), ":", port), Reason: err.Error()})
		}
		return err
	}
	server, err := s.dial(ctx, port)
	if noted(err) != nil {
		return true
	}
	defer server.Close()
	if browser, err := accept(); err == nil {
		check := func(header http.Header) error { return noted(s.checkOrigin(ctx, header)) }
		_ = tunnel.Join(ctx, screen(browser, check), server) // A failure reaches both ends as a reset.
	}
	return true
}

func (s *Sites) find(ctx context.Context, domain string) (uint16, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, reachLimit, errSlow)
	defer cancel()
	if err := s.calls.Wait(ctx); err != nil {
		return 0, err
	}
	asked := time.Now()
	port, err := s.terminal.Find(ctx, domain)
	if err == nil {
		s.latest.Store(&finding{domain, port, asked})
	}
	return port, err
}

func (s *Sites) findRecent(ctx context.Context, domain string) (uint16, error) {
	if latest := s.latest.Load(); latest != nil && latest.domain == domain && time.Since(latest.at) < recentLimit {
		return latest.port, nil
	}
	return s.find(ctx, domain)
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
