package ethernet

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
)

// divertTable is the routing table in which 127.0.0.1 lies beyond the gate.
const divertTable = 100

// RouteUser applies PrivatePorts and DivertLoopback to one user, after Start.
func RouteUser(uid uint32, args guest.Boot) error {
	if err := KeepFrom(uid, args.PrivatePorts); err != nil || !args.DivertLoopback {
		return err
	}
	return divertLoopback(uid, args)
}

// divertLoopback sends the TCP connections that one user opens to 127.0.0.1 to
// the gate. Other users still reach that user's listeners, whose answers come
// from 127.0.0.1 and so match no rule. It needs KeepFrom to have moved the rule
// for the machine's own addresses.
func divertLoopback(uid uint32, args guest.Boot) error {
	if err := os.WriteFile("/proc/sys/net/ipv4/conf/"+Device+"/route_localnet", []byte("1"), 0); err != nil {
		return err
	}
	link, err := netlink.LinkByName(Device)
	if err != nil {
		return fmt.Errorf("find eth0: %w", err)
	}
	only := func(address netip.Addr) *net.IPNet { return netlink.NewIPNet(address.AsSlice()) }
	loopback, own := only(netip.AddrFrom4([4]byte{127, 0, 0, 1})), only(args.Address.Addr())
	// A connection has no source address until it has a route.
	opening, open := newRule(unix.AF_INET, divertPriority), newRule(unix.AF_INET, divertPriority)
	opening.Src, opening.Dst, opening.Table = only(netip.IPv4Unspecified()), loopback, divertTable
	opening.IPProto, opening.UIDRange = unix.IPPROTO_TCP, netlink.NewRuleUIDRange(uid, uid)
	open.Src, open.Dst, open.Table = own, loopback, divertTable
	route := &netlink.Route{Table: divertTable, LinkIndex: link.Attrs().Index, Dst: loopback, Src: own.IP, Gw: args.Gate.AsSlice()}
	return errors.Join(
		doing("add loopback's route", netlink.RouteAdd(route)),
		doing("add loopback's rules", errors.Join(netlink.RuleAdd(opening), netlink.RuleAdd(open))),
	)
}
