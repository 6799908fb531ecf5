package link

import "github.com/rigs/rigs/shim/wire"

// Calls that a gateway answers for a browser rig of the calling host. They
// concern the terminal of that rig's conversation, which the gateway finds.
const (
	// FindDomain gives the port that a dev domain leads to, or rig.NotFound.
	FindDomain wire.Method[FindDomainRequest, uint16] = "find_domain"
	// DialTerminal connects to a port, as package tunnel describes.
	DialTerminal wire.Method[DialTerminalRequest, wire.None] = "dial_terminal"
)

// FindDomainRequest names a dev domain, in lower case.
type FindDomainRequest struct {
	Browser Ref
	Domain  string
}

// DialTerminalRequest names a port on the terminal's loopback.
type DialTerminalRequest struct {
	Browser Ref
	Port    uint16
}
