package egressdns

import (
	"context"
	"slices"
	"sync/atomic"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// Frames past these limits are dropped, so that a link which stops reading, as
// a paused machine's does, blocks nobody.
const (
	maxQueuedFrames = 1024
	maxQueuedBytes  = 8 << 20
)

// card is the stack's end of a link.
type card struct {
	*channel.Endpoint
	link        Link
	queuedBytes atomic.Int64
}

// WritePackets spares frames the queue where the link makes no writer wait, as
// handing one to another goroutine costs about as much as writing it.
func (c *card) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	if _, immediate := c.link.(*packetLink); immediate && !slices.ContainsFunc(packets.AsSlice(), isHandshake) {
		for _, packet := range packets.AsSlice() {
			c.write(packet)
		}
		return packets.Len(), nil
	}
	if c.queuedBytes.Load() > maxQueuedBytes {
		return 0, nil
	}
	n, err := c.Endpoint.WritePackets(packets)
	for _, packet := range packets.AsSlice()[:n] {
		c.queuedBytes.Add(int64(packet.Size()))
	}
	return n, err
}

// isHandshake picks out the frames that must be queued: the stack spins if their
// answer arrives before the write has returned.
func isHandshake(packet *stack.PacketBuffer) bool {
	segment := header.TCP(packet.TransportHeader().Slice())
	return len(segment) >= header.TCPMinimumSize && segment.Flags().Contains(header.TCPFlagSyn)
}

// transmit writes queued frames until ctx ends.
func (c *card) transmit(ctx context.Context) {
	for packet := c.ReadContext(ctx); packet != nil; packet = c.ReadContext(ctx) {
		c.write(packet)
		c.queuedBytes.Add(-int64(packet.Size()))
		packet.DecRef()
	}
}

// A tap that is down fails writes for a while; a link that has really ended
// fails its reader too.
func (c *card) write(packet *stack.PacketBuffer) { _ = c.link.WriteFrame(packet.AsSlices()...) }
