package egressdns

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// globalIPv6 leaves out loopback, unique local, link-local, multicast, NAT64
// and the forms that embed an IPv4 address at the bottom of the space.
var globalIPv6 = netip.MustParsePrefix("2000::/3")

var specialRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // this network
	netip.MustParsePrefix("10.0.0.0/8"),       // private
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
	netip.MustParsePrefix("127.0.0.0/8"),      // loopback
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
	netip.MustParsePrefix("169.254.0.0/16"),   // link-local, cloud metadata
	netip.MustParsePrefix("172.16.0.0/12"),    // private
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation
	netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),   // private
	netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
	netip.MustParsePrefix("198.51.100.0/24"),  // documentation
	netip.MustParsePrefix("203.0.113.0/24"),   // documentation
	netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved, broadcast
	netip.MustParsePrefix("2001::/23"),        // protocol assignments, Teredo
	netip.MustParsePrefix("2001:db8::/32"),    // documentation
	netip.MustParsePrefix("2002::/16"),        // 6to4
	netip.MustParsePrefix("3fff::/20"),        // documentation
}

// permits reports whether address is public and another host's, or in a range
// that the operator allowed.
func (g *Guard) permits(address netip.Addr) (bool, error) {
	if inAny(g.allowed, address) {
		return true, nil
	}
	if address.Is6() && !globalIPv6.Contains(address) || inAny(specialRanges, address) {
		return false, nil
	}
	// Interfaces change while a host runs, so this is never cached.
	own, err := g.hostAddresses()
	if err != nil {
		return false, fmt.Errorf("list the host's addresses: %w", err)
	}
	return !slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	}), nil
}

func inAny(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
}
