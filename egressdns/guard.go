package egressdns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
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
	// Dial connects to an address that passed the check; nil means net.Dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Guard dials names, but only at public addresses. All gates can share one.
type Guard struct {
	resolver      *net.Resolver
	allowed       []netip.Prefix
	dial          func(ctx context.Context, network, address string) (net.Conn, error)
	hostAddresses func() ([]net.Addr, error)
}

// NewGuard returns a guard that follows config.
func NewGuard(config Config) *Guard {
	var dialer net.Dialer
	g := &Guard{resolver: &net.Resolver{}, allowed: slices.Clone(config.AllowCIDRs), dial: config.Dial, hostAddresses: net.InterfaceAddrs}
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

// DialContext connects to "name:port" over TCP. It dials the very address that
// it checked, so a second DNS answer cannot redirect it. IPv6 is tried only
// when IPv4 fails, so a dead IPv6 route delays nothing that could have worked.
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
		host = strings.TrimSuffix(host, ".") + "." // rules out search domains
	}

	conn, err := g.dialFamily(ctx, "ip4", host, uint16(port))
	if err != nil && ctx.Err() == nil {
		var err6 error
		if conn, err6 = g.dialFamily(ctx, "ip6", host, uint16(port)); err6 == nil || hasNoAddress(err) {
			err = err6
		}
	}
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return conn, nil
}

func hasNoAddress(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.IsNotFound
	}
	return errors.As(err, new(*net.AddrError))
}

func (g *Guard) dialFamily(ctx context.Context, family, host string, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, familyTimeout)
	defer cancel()
	addresses, err := g.resolver.LookupNetIP(ctx, family, host)
	if err != nil {
		return nil, err
	}
	var targets []string
	for _, address := range addresses[:min(len(addresses), maxAddresses)] {
		address = address.Unmap()
		permitted, err := g.permits(address)
		if err != nil {
			return nil, err
		}
		if permitted {
			targets = append(targets, netip.AddrPortFrom(address, port).String())
		}
	}
	if len(targets) == 0 {
		return nil, errNotPublic
	}
	return g.dialFirst(ctx, targets)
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
