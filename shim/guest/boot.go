package guest

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// ProbeMarker is what the agent prints on the console once a probe has run.
const ProbeMarker = "rig-guest: probe passed"

// Boot is what the agent is told when it starts.
type Boot struct {
	// Address is the machine's own, with its network's length.
	Address netip.Prefix
	// Gate is the router and resolver, and the only peer that the agent serves.
	Gate    netip.Addr
	GateMAC net.HardwareAddr
	// Root is the root disk's device. It is empty in a container, whose runtime
	// has set up the mounts and the network.
	Root string
	// MAC is the address of a lodger's link, and WritesMB the room for its writes.
	MAC      net.HardwareAddr
	WritesMB int
	// PrivatePorts are TCP ports that User cannot connect to.
	PrivatePorts []uint16
	// DivertLoopback sends User's connections to 127.0.0.1 to the gate.
	DivertLoopback bool
	// Emulated says that the processor is.
	Emulated bool
	// Probe asks only for proof that the machine can run code.
	Probe bool
}

// Argv gives the agent's arguments. None holds a space.
func (b Boot) Argv() []string {
	var argv []string
	if b.Address.IsValid() {
		argv = append(argv, "address="+b.Address.String())
	}
	if b.Gate.IsValid() {
		argv = append(argv, "gate="+b.Gate.String())
	}
	if len(b.GateMAC) > 0 {
		argv = append(argv, "gate-mac="+b.GateMAC.String())
	}
	if b.Root != "" {
		argv = append(argv, "root-disk="+b.Root)
	}
	if len(b.MAC) > 0 {
		argv = append(argv, "mac="+b.MAC.String())
	}
	if b.WritesMB != 0 {
		argv = append(argv, fmt.Sprint("writes-mb=", b.WritesMB))
	}
	for _, port := range b.PrivatePorts {
		argv = append(argv, fmt.Sprint("private-port=", port))
	}
	if b.DivertLoopback {
		argv = append(argv, "divert-loopback")
	}
	if b.Emulated {
		argv = append(argv, "emulated")
	}
	if b.Probe {
		argv = append(argv, "probe")
	}
	return argv
}

// ParseBoot reads what Argv made. It skips words that it does not know, since a
// kernel hands init the ones that it has no use for itself.
func ParseBoot(argv []string) (Boot, error) {
	var boot Boot
	for _, arg := range argv {
		var err error
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "address":
			boot.Address, err = netip.ParsePrefix(value)
		case "gate":
			boot.Gate, err = netip.ParseAddr(value)
		case "gate-mac":
			boot.GateMAC, err = net.ParseMAC(value)
		case "root-disk":
			boot.Root = value
		case "mac":
			boot.MAC, err = net.ParseMAC(value)
		case "writes-mb":
			_, err = fmt.Sscan(value, &boot.WritesMB)
		case "divert-loopback":
			boot.DivertLoopback = true
		case "emulated":
			boot.Emulated = true
		case "probe":
			boot.Probe = true
		case "private-port":
			var port uint16
			_, err = fmt.Sscan(value, &port)
			boot.PrivatePorts = append(boot.PrivatePorts, port)
		}
		if err != nil {
			return Boot{}, fmt.Errorf("parse %s: %w", arg, err)
		}
	}
	switch {
	case boot.Probe:
	case !boot.Gate.IsValid():
		return Boot{}, errors.New("gate is required")
	case boot.Root != "" && (!boot.Address.IsValid() || boot.GateMAC == nil):
		return Boot{}, errors.New("root-disk needs address and gate-mac")
	}
	return boot, nil
}
