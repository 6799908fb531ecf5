// Package ethernet sets up a machine's end of its link. The agent does that in a
// virtual machine, and the shim for a container.
package ethernet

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

// Device is the link's name.
const Device = "eth0"

// Start gives the calling thread's network its addresses and its route.
func Start(args guest.Boot) error {
	// The gate speaks no IPv6, and router solicitations would wake an idle machine.
	err := os.WriteFile("/proc/sys/net/ipv6/conf/"+Device+"/disable_ipv6", []byte("1"), 0)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	loopback, loopbackErr := netlink.LinkByName("lo")
	link, linkErr := netlink.LinkByName(Device)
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
