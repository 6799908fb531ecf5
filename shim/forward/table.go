// Package forward leads ports of this machine to ports of a terminal.
package forward

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/localport"
	"github.com/rigs/rigs/shim/rig"
)

// One rig has at most so many forwards of each kind.
const (
	maxAutomatic = 16
	maxKept      = 64
)

// Table is one terminal's ports and their forwards.
type Table struct {
	life context.Context
	log  *slog.Logger
	// serve is nil on a host that binds no ports.
	serve Serve

	mu    sync.Mutex // guards the rest
	ports map[uint16]*port
	// skipped is what was last logged as not forwarded.
	skipped []uint16
}

// Serve joins a connection to a guest's port until ctx ends, and closes it.
type Serve func(ctx context.Context, conn *net.TCPConn, guestPort uint16)

type port struct {
	listening, kept bool
	process         string
	host, lan       localport.Listener
	// unshare closes lan and its connections.
	unshare func()
}

// NewTable makes a Table that lasts as long as life. With no serve it only lists.
func NewTable(life context.Context, log *slog.Logger, serve Serve) *Table {
	t := &Table{life: life, log: log, serve: serve, ports: map[uint16]*port{}}
	context.AfterFunc(life, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for number := range t.ports {
			t.dropLocked(number)
		}
	})
	return t
}

// Update takes what the guest now listens on.
func (t *Table) Update(listeners []guest.Listener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() != nil {
		return
	}
	for _, p := range t.ports {
		p.listening, p.process = false, ""
	}
	for _, listener := range listeners {
		p := t.portLocked(listener.Port)
		p.listening, p.process = true, listener.Process
	}
	t.settleLocked()
}

func (t *Table) portLocked(number uint16) *port {
	if t.ports[number] == nil {
		t.ports[number] = &port{}
	}
	return t.ports[number]
}

// settleLocked drops what is not wanted, then forwards the lowest ports that
// there is room for. A forward never loses its place to a newer port.
func (t *Table) settleLocked() {
	room := maxAutomatic
	for number, p := range t.ports {
		switch {
		case p.kept:
		case !p.listening:
			t.dropLocked(number)
		case p.host != nil:
			room--
		}
	}
	var skipped []uint16
	for _, number := range slices.Sorted(maps.Keys(t.ports)) {
		switch p := t.ports[number]; {
		case t.serve == nil || p.host != nil:
		case room > 0 && t.bindLocked(number, p) == nil:
			room--
		default:
			skipped = append(skipped, number)
		}
	}
	if len(skipped) > 0 && !slices.Equal(skipped, t.skipped) {
		t.log.Warn("ports not forwarded", "limit", maxAutomatic, "ports", skipped)
	}
	t.skipped = skipped
}

func (t *Table) bindLocked(number uint16, p *port) (err error) {
	if p.host, err = localport.Prefer(number); err == nil {
		p.host.Accept(func(conn *net.TCPConn) { t.serve(t.life, conn, number) })
	}
	return err
}

func (t *Table) dropLocked(number uint16) {
	t.ports[number].host.Close()
	t.ports[number].stopSharing()
	delete(t.ports, number)
}

func (p *port) stopSharing() {
	if p.lan != nil {
		p.unshare()
		p.lan = nil
	}
}

// Keep forwards a port whether or not the guest listens on it. share, if set,
// starts or stops its sharing on the local network.
func (t *Table) Keep(number uint16, share *bool) (link.Port, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sharing, others := share != nil && *share, 0
	for other, p := range t.ports {
		if p.kept && other != number {
			others++
		}
	}
	switch {
	case t.life.Err() != nil:
		return link.Port{}, context.Cause(t.life)
	case sharing && t.serve == nil:
		return link.Port{}, &rig.Error{Code: rig.Unsupported, Field: "lan", Detail: "lan works only under `rig up`, since a fleet's hosts bind no ports; use a preview link or `rig forward`"}
	case others >= maxKept:
		return link.Port{}, rig.FieldError("port", "would be one more than the %d that a rig keeps; delete one first", maxKept)
	}
	defer t.settleLocked()
	p := t.portLocked(number)
	if t.serve != nil && p.host == nil {
		if err := t.bindLocked(number, p); err != nil {
			return link.Port{}, fmt.Errorf("forward port: %w", err)
		}
	}
	p.kept = true
	if sharing && p.lan == nil {
		if err := t.shareLocked(number, p); err != nil {
			return link.Port{}, fmt.Errorf("share port: %w", err)
		}
	} else if share != nil && !sharing {
		p.stopSharing()
	}
	return p.describe(number), nil
}

func (t *Table) shareLocked(number uint16, p *port) error {
	listener, err := localport.LAN()
	if err != nil {
		return err
	}
	shared, end := context.WithCancel(t.life)
	p.lan, p.unshare = listener, func() { listener.Close(); end() }
	uses := rate.Sometimes{Interval: time.Minute}
	listener.Accept(func(conn *net.TCPConn) {
		uses.Do(func() { t.log.Info("a LAN port was used", "port", number, "peer", conn.RemoteAddr().String()) })
		t.serve(shared, conn, number)
	})
	return nil
}

// Release undoes Keep. A port that is listened on may be forwarded again at once.
func (t *Table) Release(number uint16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.ports[number]; p != nil && p.kept {
		t.dropLocked(number)
		t.ports[number] = &port{listening: p.listening, process: p.process}
		t.settleLocked()
	}
}

// List gives the ports in order.
func (t *Table) List() []link.Port {
	t.mu.Lock()
	defer t.mu.Unlock()
	var list []link.Port
	for _, number := range slices.Sorted(maps.Keys(t.ports)) {
		list = append(list, t.ports[number].describe(number))
	}
	return list
}

func (p *port) describe(number uint16) link.Port {
	return link.Port{GuestPort: number, Listening: p.listening, Process: p.process, HostPort: p.host.Port(), LANPort: p.lan.Port(), Kept: p.kept}
}
