package link

import "github.com/rigs/rigs/shim/wire"

// Calls for a terminal's TCP ports. Any other rig answers rig.Unsupported.
const (
	// DialPort connects to a port on the guest's loopback, as package tunnel
	// describes. It wakes the rig, and keeps it awake until the call ends.
	DialPort wire.Method[DialPortRequest, wire.None] = "dial_port"
	// ListPorts asks the guest afresh, and answers in order of GuestPort. A parked
	// rig stays parked, and gives what it last had.
	ListPorts wire.Method[Ref, []Port] = "list_ports"
	// KeepPort forwards a port whether or not anything listens on it, or stops.
	KeepPort wire.Method[KeepPortRequest, Port] = "keep_port"
)

// DialPortRequest names a port of a terminal.
type DialPortRequest struct {
	Ref
	Port uint16
	// Actor may be empty. An agent's connection ends when a person takes control.
	Actor Actor
}

// KeepPortRequest changes one forward.
type KeepPortRequest struct {
	Ref
	Port uint16
	// Keep is false to undo earlier requests.
	Keep bool
	// LAN, if set, starts or stops sharing the port on the local network.
	LAN *bool
}

// Port is a port of a terminal that is listened on, or kept.
type Port struct {
	GuestPort uint16
	Listening bool
	// Process is the guest's word, made printable. It may be empty.
	Process string
	// HostPort and LANPort are zero where there is no such forward.
	HostPort, LANPort uint16
	Kept              bool
}
