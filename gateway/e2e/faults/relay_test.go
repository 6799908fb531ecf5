package faults

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
)

// relay is a network link that can be cut. While it is, connections open and
// nothing moves, as when packets are dropped.
type relay struct {
	address string

	mu     sync.Mutex // guards the rest
	target string
	// whole is closed while the link is not cut.
	whole chan struct{}
	// era ends the connections made under it.
	era    context.Context
	endEra context.CancelFunc
}

func newRelay(t *testing.T, target string) *relay {
	listener := expect.OK(net.Listen("tcp", "127.0.0.1:0")).In(t)
	r := &relay{address: listener.Addr().String(), target: target, whole: make(chan struct{})}
	r.era, r.endEra = context.WithCancel(context.WithoutCancel(t.Context()))
	r.heal()
	t.Cleanup(func() {
		_ = listener.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.endEra()
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(conn)
		}
	}()
	return r
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.whole = make(chan struct{})
}

// heal delivers what was held up, however late.
func (r *relay) heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.whole)
}

// redirect ends every connection, and leads new ones elsewhere.
func (r *relay) redirect(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endEra()
	r.target = target
	r.era, r.endEra = context.WithCancel(context.WithoutCancel(r.era))
}

func (r *relay) carry(near net.Conn) {
	defer near.Close()
	r.mu.Lock()
	target := r.target
	ctx, hangUp := context.WithCancel(r.era)
	r.mu.Unlock()
	defer hangUp()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	pump := func(to, from net.Conn) {
		defer hangUp()
		// Not even a hang-up crosses a cut.
		defer r.await(ctx)
		_, _ = io.Copy(writerFunc(func(data []byte) (int, error) {
			if r.await(ctx); ctx.Err() != nil {
				return 0, ctx.Err()
			}
			return to.Write(data)
		}), from)
	}
	go pump(far, near)
	go pump(near, far)
	<-ctx.Done()
}

func (r *relay) await(ctx context.Context) {
	r.mu.Lock()
	whole := r.whole
	r.mu.Unlock()
	select {
	case <-whole:
	case <-ctx.Done():
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
