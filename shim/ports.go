package shim

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/forward"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/localport"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

const (
	scanInterval = 4 * time.Second
	parkedCheck  = 100 * time.Millisecond
	scanTimeout  = 10 * time.Second
	// maxConnections bounds what is open at once to all ports of one rig.
	maxConnections = 512
)

var errSlowScan = rig.Errorf(rig.Unavailable, "the machine did not list its ports within %v", scanTimeout)

// ports is a terminal's TCP ports, as its host knows them.
type ports struct {
	in    *instance
	table *forward.Table
	// scanning keeps an older answer from replacing a newer one.
	scanning sync.Mutex
	// connections is guarded by in.mu. Together they count as one use.
	connections int
}

func (s *Shim) handlePorts(mux wire.Mux) {
	link.DialPort.Handle(mux, s.dialPort)
	link.ListPorts.Handle(mux, s.listPorts)
	link.KeepPort.Handle(mux, s.keepPort)
}

// watchPorts starts following a terminal's ports. Call it before the rig runs.
func (s *Shim) watchPorts(in *instance) {
	if in.request.Model.Kind != rig.Terminal {
		return
	}
	p := &ports{in: in}
	var serve forward.Serve
	if s.forwardPorts {
		serve = p.serve
	}
	in.ports, p.table = p, forward.NewTable(in.life, slog.With("rig", in.request.ID), serve)
	go func() {
		var scanned time.Time
		for {
			select {
			case <-in.life.Done():
				return
			case <-time.After(scanInterval):
				if in.pollDue(&scanned) {
					_ = p.scan(in.life) // The last list stands until a scan works.
				}
			}
		}
	}()
}

func (s *Shim) portsOf(ref link.Ref) (*ports, error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return nil, err
	}
	switch status := in.currentStatus(); {
	case in.request.Model.Kind != rig.Terminal:
		return nil, rig.Errorf(rig.Unsupported, "a %s rig has no ports; only a terminal does", in.request.Model.Kind)
	case in.life.Err() != nil:
		return nil, context.Cause(in.life)
	case status.Phase == rig.Provisioning:
		return nil, rig.Errorf(rig.StillProvisioning, "the rig is not ready yet: %s", status.Detail)
	}
	return in.ports, nil
}

// scan is not a use of the rig, so it neither wakes it nor keeps it awake.
func (p *ports) scan(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, scanTimeout, errSlowScan)
	defer cancel()
	p.scanning.Lock()
	defer p.scanning.Unlock()
	m := p.in.awakeMachine()
	if m == nil {
		return nil
	}
	// A machine that is parked meanwhile will not answer.
	go func() {
		for check := time.Tick(parkedCheck); p.in.awakeMachine() != nil; {
			select {
			case <-check:
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	listeners, err := m.Guest.Listeners(ctx)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err == nil {
		p.table.Update(listeners)
		return nil
	}
	return cmp.Or(context.Cause(p.in.life), err)
}

func (in *instance) awakeMachine() *machine.Machine {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.status.Phase != rig.Ready {
		return nil
	}
	return in.machine
}

func (s *Shim) listPorts(ctx context.Context, ref link.Ref, _ *wire.Stream) ([]link.Port, error) {
	p, err := s.portsOf(ref)
	if err == nil {
		err = p.scan(ctx)
	}
	if err != nil {
		return nil, err
	}
	return p.table.List(), nil
}

func (s *Shim) keepPort(ctx context.Context, request link.KeepPortRequest, _ *wire.Stream) (link.Port, error) {
	p, err := s.portsOf(request.Ref)
	if err != nil {
		return link.Port{}, err
	}
	if !request.Keep {
		p.table.Release(request.Port)
		return link.Port{}, nil
	}
	// A guest that does not answer must not be able to keep its port shared.
	if request.LAN == nil || *request.LAN {
		_ = p.scan(ctx)
	}
	return p.table.Keep(request.Port, request.LAN)
}

func (s *Shim) dialPort(ctx context.Context, request link.DialPortRequest, stream *wire.Stream) (wire.None, error) {
	p, err := s.portsOf(request.Ref)
	if err != nil {
		return wire.None{}, err
	}
	relay := func(ctx context.Context) error {
		return p.connect(ctx, request.Port, func(conn *tunnel.Conn) error { return tunnel.Serve(ctx, stream, conn) })
	}
	if request.Actor.Agent {
		return wire.None{}, p.in.fence.guard(ctx, request.Actor, rig.Mutate, relay)
	}
	return wire.None{}, relay(ctx)
}

func (p *ports) serve(ctx context.Context, local *net.TCPConn, port uint16) {
	if p.connect(ctx, port, func(conn *tunnel.Conn) error { return tunnel.Join(ctx, local, conn) }) != nil {
		localport.Refuse(local)
	}
}

// connect wakes the rig, and keeps it awake while join uses a connection to port.
func (p *ports) connect(ctx context.Context, port uint16, join func(*tunnel.Conn) error) error {
	if port == guest.Port {
		return rig.FieldError("port", "%d is reserved for the machine's agent", port)
	}
	if err := p.pin(); err != nil {
		return err
	}
	defer p.unpin()
	m, err := p.in.wake()
	if err != nil {
		return err
	}
	conn, err := m.Guest.Dial(ctx, port)
	if err == nil {
		err = join(conn)
	}
	if err != nil && p.in.life.Err() != nil {
		return context.Cause(p.in.life)
	}
	return err
}

// pin leaves room for actions, however many connections there are.
func (p *ports) pin() error {
	p.in.mu.Lock()
	defer p.in.mu.Unlock()
	switch {
	case p.in.life.Err() != nil:
		return context.Cause(p.in.life)
	case p.connections >= maxConnections:
		return rig.Errorf(rig.RateLimited, "the rig's ports already have %d connections", maxConnections)
	case p.connections == 0:
		p.in.uses++
	}
	p.connections++
	return nil
}

func (p *ports) unpin() {
	p.in.mu.Lock()
	defer p.in.mu.Unlock()
	if p.connections--; p.connections == 0 {
		p.in.uses--
	}
	p.in.lastUsed = time.Now()
}
