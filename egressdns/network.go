package egressdns

import (
	"fmt"
	"math"
	"net"
	"net/netip"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/link/ethernet"
	"gvisor.dev/gvisor/pkg/tcpip/network/arp"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

const (
	nicID        = 1
	maxFrameSize = header.EthernetMinimumSize + MTU
	// headersSize holds the usual headers of a frame.
	headersSize = 128
	// dialBufferSize bounds each direction of the few connections that the host opens.
	dialBufferSize = 1 << 20
)

// network is a TCP stack on an Ethernet link with a single peer. It answers
// for every address that the peer sends to.
type network struct {
	stack *stack.Stack
	nic   *card
}

func newNetwork(link Link, ip netip.Addr, mac net.HardwareAddr, peerIP netip.Addr, peerMAC net.HardwareAddr) (*network, error) {
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocolWithOptions(ipv4.Options{AllowExternalLoopbackTraffic: true}), arp.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	n := &network{stack: s, nic: &card{Endpoint: channel.New(maxQueuedFrames, maxFrameSize, tcpip.LinkAddress(mac)), link: link}}
	// The link is memory, which corrupts nothing.
	n.nic.LinkEPCapabilities = stack.CapabilityRXChecksumOffload

	// Nor does it reorder or repeat, so RACK would only cause needless resends,
	// and TIME_WAIT would only let a guest pile up closed connections.
	address := tcpip.ProtocolAddress{Protocol: ipv4.ProtocolNumber, AddressWithPrefix: stackAddress(ip).WithPrefix()}
	for _, err := range []tcpip.Error{
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPRecovery(0))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPTimeWaitTimeoutOption(0))),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPSendBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: dialBufferSize, Max: dialBufferSize}),
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &tcpip.TCPReceiveBufferSizeRangeOption{Min: tcp.MinBufferSize, Default: dialBufferSize, Max: dialBufferSize}),
		// A paused guest acknowledges nothing, for however long.
		s.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMaxRetriesOption(math.MaxUint32))),
		s.CreateNIC(nicID, ethernet.New(n.nic)),
		s.AddProtocolAddress(nicID, address, stack.AddressProperties{}),
		s.AddStaticNeighbor(nicID, ipv4.ProtocolNumber, stackAddress(peerIP), tcpip.LinkAddress(peerMAC)),
		s.SetPromiscuousMode(nicID, true),
		s.SetSpoofing(nicID, true),
	} {
		if err != nil {
			n.close()
			return nil, fmt.Errorf("configure network stack: %s", err)
		}
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, Gateway: stackAddress(peerIP), NIC: nicID}})
	return n, nil
}

// inject hands the stack a copy of frame.
func (n *network) inject(frame []byte) {
	// The stack copies again whatever shares a piece with the headers.
	split := min(len(frame), headersSize)
	pieces, rest := buffer.MakeWithData(frame[:split]), buffer.MakeWithData(frame[split:])
	pieces.Merge(&rest)
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: pieces})
	n.nic.InjectInbound(0, packet)
	packet.DecRef()
}

// overruns reports whether a TCP packet is larger than its connection's whole
// buffer. No window allows that, yet the stack would keep it.
func (n *network) overruns(packet header.IPv4) bool {
	segment := header.TCP(packet.Payload())
	if len(segment) <= minBufferSize {
		return false
	}
	endpoint, ok := n.stack.FindTransportEndpoint(ipv4.ProtocolNumber, tcp.ProtocolNumber, stack.TransportEndpointID{
		LocalAddress: packet.DestinationAddress(), LocalPort: segment.DestinationPort(),
		RemoteAddress: packet.SourceAddress(), RemotePort: segment.SourcePort(),
	}, nicID).(tcpip.Endpoint)
	return !ok || int64(len(segment)) > endpoint.SocketOptions().GetReceiveBufferSize()
}

// settle waits until TCP has processed all that was injected.
func (n *network) settle() {
	n.stack.Pause()
	n.stack.Resume()
}

func (n *network) abortConnections() {
	for _, endpoint := range n.stack.RegisteredEndpoints() {
		endpoint.Abort()
	}
}

func (n *network) close() {
	n.stack.Destroy()
	n.nic.Close()
}

func stackAddress(ip netip.Addr) tcpip.Address { return tcpip.AddrFrom4(ip.As4()) }
