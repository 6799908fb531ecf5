package ethernet

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// The order in which routing rules are tried.
const (
	prohibitPriority = iota + 1
	divertPriority
	localPriority
)

// KeepFrom stops the processes of one user, in the calling thread's network,
// from connecting to those TCP ports on any address. Only a holder of
// CAP_NET_ADMIN over that network can undo it.
func KeepFrom(uid uint32, ports []uint16) error {
	if len(ports) == 0 {
		return nil
	}
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		// A kernel without IPv6 has nothing to close there.
		if err := prohibit(family, uid, ports); err != nil && (family == unix.AF_INET || !errors.Is(err, unix.EAFNOSUPPORT)) {
			return fmt.Errorf("close private ports: %w", err)
		}
	}
	return nil
}

func newRule(family, priority int) *netlink.Rule {
	r := netlink.NewRule()
	r.Family, r.Priority = family, priority
	return r
}

func prohibit(family int, uid uint32, ports []uint16) error {
	for _, port := range ports {
		r := newRule(family, prohibitPriority)
		r.Type, r.IPProto = unix.FR_ACT_PROHIBIT, unix.IPPROTO_TCP
		r.UIDRange, r.Dport = netlink.NewRuleUIDRange(uid, uid), netlink.NewRulePortRange(port, port)
		if err := netlink.RuleAdd(r); err != nil {
			return err
		}
	}
	// The machine's own addresses are looked up first, until that rule is moved.
	first, later := newRule(family, 0), newRule(family, localPriority)
	first.Table, later.Table = unix.RT_TABLE_LOCAL, unix.RT_TABLE_LOCAL
	if err := netlink.RuleAdd(later); err != nil {
		return err
	}
	return netlink.RuleDel(first)
}
