package egressdns

import (
	"context"
	"fmt"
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
	// Frames past maxQueuedFrames are dropped, so that a link which stops
	// reading, as a paused machine's does, blocks nobody.
	maxQueuedFrames = 1024
	// dialBufferSize bounds each direction of the few connections that the host opens.
	dialBufferSize = 1 << 20
)

// network is a TCP stack on an Ethernet link with a single peer. It answers
// for every address that the peer sends to.
type network struct {
	stack *stack.Stack
	nic   *channel.Endpoint
}

func newNetwork(ip netip.Addr, mac net.HardwareAddr, peerIP netip.Addr, peerMAC net.HardwareAddr) (*network, error) {
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocolWithOptions(ipv4.Options{AllowExternalLoopbackTraffic: true}), arp.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
	})
	n := &network{stack: s, nic: channel.New(maxQueuedFrames, maxFrameSize, tcpip.LinkAddress(mac))}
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
	packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame)})
	n.nic.InjectInbound(0, packet)
	packet.DecRef()
}

// settle waits until TCP has processed all that was injected.
func (n *network) settle() {
	n.stack.Pause()
	n.stack.Resume()
}

// transmit writes the stack's frames to link until ctx ends.
func (n *network) transmit(ctx context.Context, link Link) {
	for packet := n.nic.ReadContext(ctx); packet != nil; packet = n.nic.ReadContext(ctx) {
		// A tap that is down fails writes for a while; a link that has really
		// ended fails its reader too.
		_ = link.WriteFrame(packet.AsSlices()...)
		packet.DecRef()
	}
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
