package guest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/wire"
)

const (
	glimpseInterval = 50 * time.Millisecond
	// glimpseBytes is the most that is told of one interval's output.
	glimpseBytes = 48 << 10
)

// ExecWatched is Exec that also writes glimpses of both streams to onlooker.
// The command never waits for them, and a quick one costs no extra message.
func (c *Client) ExecWatched(ctx context.Context, command Command, onlooker io.Writer) (ExecResult, error) {
	if err := command.checkSize(); err != nil {
		return ExecResult{}, err
	}
	f := flow{wait: cmp.Or(command.Timeout, forever), sink: writeTo(onlooker)}
	result, err := call(ctx, c, ExecMethod, ExecRequest{Command: command, Glimpses: true}, f)
	if err = cmp.Or(err, result.check(), checkExitCode(result.Code)); err != nil {
		return ExecResult{}, err
	}
	_, err = onlooker.Write(result.LastGlimpse)
	return result, err
}

// Glimpses passes on the newest of a command's output, at a bounded rate.
type Glimpses struct {
	Send func(data []byte)

	// sending is held, before mu, while a glimpse is sent.
	sending sync.Mutex
	mu      sync.Mutex // guards the rest
	pending []byte
	written int
	timer   *time.Timer
}

// Add takes the next bytes of either stream, and never waits for Send.
func (g *Glimpses) Add(_ wire.Channel, data []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.pending) > 4*glimpseBytes {
		g.pending = append(g.pending[:0], g.pending[len(g.pending)-glimpseBytes:]...)
	}
	g.pending, g.written = append(g.pending, data...), g.written+len(data)
	if g.timer == nil {
		g.timer = time.AfterFunc(glimpseInterval, func() {
			g.sending.Lock()
			defer g.sending.Unlock()
			g.Send(g.take())
		})
	}
}

// Rest gives what has not been sent. Call it once the output has ended.
func (g *Glimpses) Rest() []byte {
	g.sending.Lock()
	defer g.sending.Unlock()
	return g.take()
}

func (g *Glimpses) take() []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
	}
	glimpse := g.pending
	if g.written > glimpseBytes {
		tail := glimpse[len(glimpse)-glimpseBytes:]
		tail = tail[bytes.IndexByte(tail[:len(tail)-1], '\n')+1:]
		glimpse = fmt.Appendf(nil, "\n[... %d bytes not shown ...]\n%s", g.written-len(tail), tail)
	}
	g.pending, g.written, g.timer = nil, 0, nil
	return glimpse
}
