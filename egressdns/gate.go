// Package egressdns is the gate in which a machine's network card ends: a
// user-space network stack that answers DNS for allowed names only, and dials
// those names on the machine's behalf.
package egressdns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/egressdns/broker"
)

// Gate is one machine's only neighbour. It stops when its link ends.
type Gate struct {
	network   *network
	policy    *policy
	guard     *Guard
	closeLink func() error

	ctx     context.Context
	cancel  context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex // orders additions to workers before the end of ctx
	workers sync.WaitGroup
}

// New starts a gate on link, with nothing allowed. The gate owns the link.
func New(link Link, guard *Guard) (*Gate, error) {
	network, err := newNetwork(link, GateIP, GateMAC, GuestIP, GuestMAC)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start gate: %w", err), link.Close())
	}
	g := &Gate{
		network:   network,
		policy:    newPolicy(guard.resolve),
		guard:     guard,
		closeLink: sync.OnceValue(link.Close),
		stopped:   make(chan struct{}),
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	// A window starts small, since one that was offered cannot be taken back.
	// Past its own limit the forwarder stays silent, so leave room for the
	// policy's lower limit to refuse aloud.
	forwarder := tcp.NewForwarder(network.stack, minBufferSize, 2*maxConnections, g.serve)
	network.stack.SetTransportProtocolHandler(tcp.ProtocolNumber, forwarder.HandlePacket)

	g.workers.Go(func() { network.nic.transmit(g.ctx) })
	go func() {
		g.receive(link)
		g.stop()
	}()
	return g, nil
}

// SetAllowlist replaces the list and ends the connections that it forbids.
func (g *Gate) SetAllowlist(list allowlist.List) { g.policy.setList(list) }

// SetBroker replaces the secrets that the gate lends, and ends the connections
// to hosts that gain or lose one.
func (g *Gate) SetBroker(b *broker.Broker) { g.policy.setBroker(b) }

// Authorities gives those of the guard.
func (g *Gate) Authorities() []byte { return g.guard.Authorities() }

// Denied returns recent refusals, newest first.
func (g *Gate) Denied() []Denial { return g.policy.denials.recent() }

// DialGuest connects from GateIP to a TCP port of the guest. The connection
// has a CloseWrite method.
func (g *Gate) DialGuest(ctx context.Context, port uint16) (net.Conn, error) {
	if !g.addWorker() {
		return nil, fmt.Errorf("dial guest port %d: %w", port, net.ErrClosed)
	}
	defer g.workers.Done()
	guest := tcpip.FullAddress{Addr: stackAddress(GuestIP), Port: port}
	conn, err := gonet.DialContextTCP(ctx, g.network.stack, guest, ipv4.ProtocolNumber)
	if err != nil {
		return nil, fmt.Errorf("dial guest port %d: %w", port, err)
	}
	return conn, nil
}

// Ended reports whether the link is gone.
func (g *Gate) Ended() bool { return g.ctx.Err() != nil }

// Close closes the link, ends every connection and waits for the gate to stop.
func (g *Gate) Close() error {
	err := g.closeLink()
	<-g.stopped
	if err != nil && !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("close link: %w", err)
	}
	return nil
}

// serve sees one connection through, from the guest's SYN to its end.
func (g *Gate) serve(request *tcp.ForwarderRequest) {
	growStack()
	id := request.ID()
	caller := &knock{request: request}
	defer caller.refuseIfUnanswered()
	if !g.addWorker() {
		return
	}
	defer g.workers.Done()

	to := netip.AddrPortFrom(netip.AddrFrom4(id.LocalAddress.As4()), id.LocalPort)
	if g.detoured(to, caller.accept) {
		return
	}
	session, ok := g.policy.admit(g.ctx, to)
	if !ok {
		return
	}
	defer g.policy.release(session)
	(&proxy{session: session, policy: g.policy, guard: g.guard}).serve(caller.accept)
}

// growStack has a new goroutine's stack grow once, while it is shallow. Growing
// step by step is a tenth of a short connection's cost.
//
//go:noinline
func growStack() {
	var room [12 << 10]byte
	runtime.KeepAlive(&room)
}

func (g *Gate) addWorker() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.workers.Add(1)
	return true
}

func (g *Gate) stop() {
	defer close(g.stopped)
	_ = g.closeLink() // Close reports the error.
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()

	idle := make(chan struct{})
	go func() {
		g.workers.Wait()
		close(idle)
	}()
	// Only an abort ends a handshake, and a worker may be about to begin one.
	for {
		g.network.abortConnections()
		select {
		case <-idle:
			g.network.close()
			return
		case <-time.After(time.Millisecond):
		}
	}
}
