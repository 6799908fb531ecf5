package process

import (
	"context"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/rigs/rigs/shim/wire"
)

const (
	maxOrphans     = 16
	maxMissedBytes = 64 << 10
	resumedNotice  = "\r\n[This shell was open before, and has kept running.]\r\n"
)

// terminal is a running shell, which may outlive the call that shows it.
type terminal struct {
	master *os.File
	shell  *child
	screen *outlet
	// inputEnded is set once Ctrl-D is being typed, which would log a later viewer out.
	inputEnded atomic.Bool

	mu sync.Mutex // guards the rest
	// viewer is nil while the terminal is an orphan, and missed takes its place.
	viewer *wire.Stream
	missed []byte
}

func (t *terminal) show(data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.viewer == nil || t.viewer.Send(wire.Data, data) != nil {
		t.missed = append(t.missed[max(0, len(t.missed)-maxMissedBytes):], data...)
	}
}

// resume shows an orphan to a new viewer.
func (t *terminal) resume(viewer *wire.Stream, cols, rows uint16) {
	// Only a change of size has programs draw themselves again.
	_ = resize(t.master, cols+1, rows)
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = viewer.Send(wire.Data, append([]byte(resumedNotice), t.missed...))
	t.viewer, t.missed = viewer, nil
	_ = resize(t.master, cols, rows)
}

// orphan keeps a terminal for the next viewer, unless too many are kept.
func (r *Runner) orphan(t *terminal) bool {
	t.mu.Lock()
	t.viewer = nil
	t.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.orphans) == maxOrphans {
		return false
	}
	r.orphans = append(r.orphans, t)
	return true
}

// succeed waits until the viewers on earlier connections have left their orphans.
// The agent has closed those connections, but their calls may not have heard yet.
func (r *Runner) succeed(ctx context.Context, viewer *wire.Stream) (leave func()) {
	left := make(chan struct{})
	r.mu.Lock()
	earlier := maps.Clone(r.viewers)
	r.viewers[viewer] = left
	r.mu.Unlock()
	for other, gone := range earlier {
		if !other.Beside(viewer) {
			select {
			case <-gone:
			case <-ctx.Done():
			}
		}
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.viewers, viewer)
		close(left)
	}
}

// adopt takes the oldest orphan that still runs, if there is one.
func (r *Runner) adopt() *terminal {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.orphans) > 0 {
		t := r.orphans[0]
		r.orphans = r.orphans[1:]
		select {
		case <-t.shell.exited:
			_ = t.master.Close()
		default:
			return t
		}
	}
	return nil
}
