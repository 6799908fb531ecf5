package wire

import (
	"net"
	"runtime"
	"sync"
)

// maxGathered bounds what waits to be written, at about one full yamux frame.
const maxGathered = 64 << 10

type gatherer struct {
	net.Conn

	mu      sync.Mutex // guards the rest
	changed sync.Cond
	waiting []byte
	err     error
}

// Gather joins writes that come close together, such as a call's five small frames.
// Each would otherwise cost a packet and a system call at both ends. A write that
// fails closes the connection, and a close drops what is waiting.
func Gather(conn net.Conn) net.Conn {
	g := &gatherer{Conn: conn}
	g.changed.L = &g.mu
	go g.flush()
	return g
}

func (g *gatherer) Write(data []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.err == nil && len(g.waiting) > 0 && len(g.waiting)+len(data) > maxGathered {
		g.changed.Wait()
	}
	if g.err != nil {
		return 0, g.err
	}
	g.waiting = append(g.waiting, data...)
	g.changed.Broadcast()
	return len(data), nil
}

func (g *gatherer) Close() error {
	g.mu.Lock()
	g.err = net.ErrClosed
	g.changed.Broadcast()
	g.mu.Unlock()
	return g.Conn.Close()
}

func (g *gatherer) flush() {
	for batch := g.take(nil); batch != nil; batch = g.take(batch) {
		if _, err := g.Conn.Write(batch); err != nil {
			_ = g.Close() // The reader tells the session.
		}
	}
}

// take swaps a spent batch for the next, which is nil once the connection has closed.
func (g *gatherer) take(spent []byte) (batch []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.err == nil && len(g.waiting) == 0 {
		g.changed.Wait()
	}
	// Calls that are ready to run join this batch. With none, it costs no time.
	g.mu.Unlock()
	runtime.Gosched()
	g.mu.Lock()
	if g.err == nil {
		batch, g.waiting = g.waiting, spent[:0]
		g.changed.Broadcast()
	}
	return batch
}
