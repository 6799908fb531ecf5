package boot

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/vishvananda/netlink"

	"github.com/rigs/rigs/shim/guest"
)

// mtu is large because a packet costs the same whatever its size.
const mtu = 65000

func startNetwork(args guest.Boot) error {
	for path, content := range map[string]string{
		// The gate speaks no IPv6, and router solicitations would wake an idle machine.
		"/proc/sys/net/ipv6/conf/eth0/disable_ipv6": "1",
		"/etc/resolv.conf":                          "nameserver " + args.Gate.String() + "\n",
	} {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	loopback, loopbackErr := netlink.LinkByName("lo")
	link, linkErr := netlink.LinkByName("eth0")
	if err := errors.Join(loopbackErr, linkErr); err != nil {
		return fmt.Errorf("find lo and eth0: %w", err)
	}
	index, gate := link.Attrs().Index, args.Gate.AsSlice()
	address := &net.IPNet{IP: args.Address.Addr().AsSlice(), Mask: net.CIDRMask(args.Address.Bits(), 32)}
	return errors.Join(
		doing("raise lo", netlink.LinkSetUp(loopback)),
		doing("set MTU", netlink.LinkSetMTU(link, mtu)),
		doing("add address", netlink.AddrAdd(link, &netlink.Addr{IPNet: address})),
		doing("raise eth0", netlink.LinkSetUp(link)),
		doing("add neighbour", netlink.NeighSet(&netlink.Neigh{LinkIndex: index, State: netlink.NUD_PERMANENT, IP: gate, HardwareAddr: args.GateMAC})),
		doing("add route", netlink.RouteAdd(&netlink.Route{LinkIndex: index, Gw: gate})),
	)
}

func doing(operation string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", operation, err)
	}
	return nil
}
