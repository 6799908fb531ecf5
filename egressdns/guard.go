package egressdns

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/rigs/rigs/egressdns/allowlist"
)

const (
	// familyTimeout bounds the look-up and the dials for one IP version.
	familyTimeout = 15 * time.Second
	// dialStagger is an address's head start over the next.
	dialStagger  = 250 * time.Millisecond
	maxAddresses = 4
)

var errNotPublic = &refusal{reason: "the name resolves to an address that is not public"}

// Config is the operator's part of egress policy.
type Config struct {
	// Resolver is a DNS server's HOST:PORT, or "" for the system's resolver.
	Resolver string
	// AllowCIDRs may be dialled even though they are not public.
	AllowCIDRs []netip.Prefix
	// Proxy, from ParseProxy, carries every connection if it is set.
	Proxy *url.URL
	// Authorities are trusted beside the system's.
	Authorities []*x509.Certificate
	// Dial connects to an address that passed the check, or to the proxy; nil means net.Dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Guard dials names, but only at public addresses. All gates can share one.
type Guard struct {
	resolver      *net.Resolver
	allowed       []netip.Prefix
	proxy         *url.URL
	authorities   []*x509.Certificate
	roots         *x509.CertPool
	dial          func(ctx context.Context, network, address string) (net.Conn, error)
	hostAddresses func() ([]net.Addr, error)
}

// NewGuard returns a guard that follows config.
func NewGuard(config Config) *Guard {
	var dialer net.Dialer
	g := &Guard{resolver: &net.Resolver{}, allowed: slices.Clone(config.AllowCIDRs), dial: config.Dial, hostAddresses: net.InterfaceAddrs}
	g.proxy, g.authorities, g.roots = config.Proxy, config.Authorities, rootsWith(config.Authorities)
	if g.dial == nil {
		g.dial = dialer.DialContext
	}
	if config.Resolver != "" {
		g.resolver.PreferGo = true
		g.resolver.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, config.Resolver)
		}
	}
	return g
}

// DialContext connects to "name:port" over TCP, through the operator's proxy if
// there is one.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" {
		return nil, fmt.Errorf("dial %s: network %q is not tcp", address, network)
	}
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("dial: %w", err)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("dial %s: read port: %w", address, err)
	}
	if _, err := netip.ParseAddr(host); err != nil {
		if host, err = allowlist.CanonicalName(host); err != nil {
			return nil, fmt.Errorf("dial %q: %w", address, err)
		}
	}
	conn, err := g.tunnel(ctx, g.resolve, host, uint16(port))
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return conn, nil
}

type dialFunc func(ctx context.Context, resolve resolveFunc, host string, port uint16) (net.Conn, error)

// tunnel dials the very address that it checked, so a second DNS answer cannot
// redirect it. IPv6 is tried only when IPv4 fails, so a dead IPv6 route delays
// nothing that could have worked.
func (g *Guard) tunnel(ctx context.Context, resolve resolveFunc, host string, port uint16) (net.Conn, error) {
	if g.proxy != nil {
		return g.dialThroughProxy(ctx, resolve, host, port)
	}
	conn, err := g.dialFamily(ctx, resolve, "ip4", host, port)
	if err != nil && ctx.Err() == nil {
		var err6 error
		if conn, err6 = g.dialFamily(ctx, resolve, "ip6", host, port); err6 == nil || hasNoAddress(err) {
			err = err6
		}
	}
	return conn, err
}

func (g *Guard) resolve(ctx context.Context, family, host string) ([]netip.Addr, error) {
	if _, err := netip.ParseAddr(host); err != nil {
		host += "." // rules out search domains
	}
	return g.resolver.LookupNetIP(ctx, family, host)
}

func hasNoAddress(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	return errors.As(err, new(*net.AddrError))
}

func (g *Guard) dialFamily(ctx context.Context, resolve resolveFunc, family, host string, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, familyTimeout)
	defer cancel()
	addresses, err := resolve(ctx, family, host)
	if err != nil {
		return nil, err
	}
	if addresses, err = g.permitted(addresses[:min(len(addresses), maxAddresses)]); err != nil {
		return nil, err
	}
	var targets []string
	for _, address := range addresses {
		targets = append(targets, netip.AddrPortFrom(address, port).String())
	}
	if len(targets) == 0 {
		return nil, errNotPublic
	}
	return g.dialFirst(ctx, targets)
}

func (g *Guard) permitted(addresses []netip.Addr) (kept []netip.Addr, err error) {
	for _, address := range addresses {
		ok, err := g.permits(address.Unmap())
		if err != nil {
			return nil, err
		}
		if ok {
			kept = append(kept, address.Unmap())
		}
	}
	return kept, nil
}

// dialFirst returns the first connection made. Each target starts when the one
// before it has failed or used up its head start.
func (g *Guard) dialFirst(ctx context.Context, targets []string) (net.Conn, error) {
	if len(targets) == 1 {
		return g.dial(ctx, "tcp", targets[0])
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var first net.Conn
	var firstErr error
	firstDone := make(chan struct{})
	go func() {
		defer close(firstDone)
		if first, firstErr = g.dial(ctx, "tcp", targets[0]); firstErr == nil {
			cancel()
		}
	}()
	select {
	case <-firstDone:
	case <-time.After(dialStagger):
	}

	var other net.Conn
	otherErr := ctx.Err()
	if otherErr == nil {
		if other, otherErr = g.dialFirst(ctx, targets[1:]); otherErr == nil {
			cancel()
		}
	}
	<-firstDone
	if otherErr != nil {
		return first, firstErr
	}
	if firstErr == nil {
		_ = first.Close()
	}
	return other, nil
}
