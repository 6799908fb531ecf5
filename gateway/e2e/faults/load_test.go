package faults

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// desk is a rig in steady use, which is replaced when it ends.
type desk struct {
	rig atomic.Pointer[rig.Rig]
	// lastMark is that of the newest command that was acknowledged.
	lastMark atomic.Int64
}

// load keeps two rigs busy with two agents and two people each, and opens and
// closes others.
type load struct {
	*users
	desks [2]desk
	// visiting is held from a short-lived rig's open to its close.
	visiting sync.Mutex

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	streams uint64
}

func startLoad(t *testing.T, u *users) *load {
	l := &load{users: u}
	l.ctx, l.cancel = context.WithCancel(t.Context())
	t.Cleanup(l.stop)
	for i := range l.desks {
		d := &l.desks[i]
		d.rig.Store(new(expect.OK(u.open()).In(t)))
		l.repeat(200*time.Millisecond, func(dice *rand.Rand) { _ = l.work(d, dice) })
		l.repeat(200*time.Millisecond, func(dice *rand.Rand) {
			if rig.HasCode(l.work(d, dice), rig.RigClosed) {
				if next, err := u.open(); err == nil {
					d.rig.Store(&next)
				}
			}
		})
		for _, person := range []string{"ada", "bo"} {
			l.repeat(6*time.Second, func(dice *rand.Rand) { l.interrupt(d.rig.Load().ID, person, dice) })
		}
	}
	l.repeat(4*time.Second, func(*rand.Rand) { l.visit() })
	return l
}

// stop lets each request finish.
func (l *load) stop() {
	l.cancel()
	l.workers.Wait()
}

func (l *load) repeat(longestPause time.Duration, step func(*rand.Rand)) {
	l.streams++
	dice := rand.New(rand.NewPCG(*seed, l.streams))
	l.workers.Go(func() {
		for pace.Sleep(l.ctx, upTo(dice, longestPause)) == nil {
			step(dice)
		}
	})
}

func upTo(dice *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(longest)))
}

// work runs a command, and now and then sends it again as if its answer were lost.
func (l *load) work(d *desk, dice *rand.Rand) error {
	id := d.rig.Load().ID
	mark, err := l.act(id)
	if err == nil {
		if d.lastMark.Store(int64(mark)); dice.IntN(4) == 0 {
			l.expect("repeat a command", l.send(l.t.Context(), id, mark), rig.RigClosed)
		}
	}
	return err
}

// interrupt also has a person who was refused try to end the other's control.
func (l *load) interrupt(id, person string, dice *rand.Rand) {
	if l.order(id, person, take) == nil {
		_ = pace.Sleep(l.ctx, upTo(dice, 500*time.Millisecond))
	}
	_ = l.order(id, person, release) // It is in the history.
}

func (l *load) visit() {
	l.visiting.Lock()
	defer l.visiting.Unlock()
	if opened, err := l.open(); err == nil {
		_, _ = l.act(opened.ID) // It is in the history.
		l.close(opened.ID)
	}
}

// awaitWork returns once each desk has run a command that began after the call.
func (l *load) awaitWork(t *testing.T) {
	t.Helper()
	now := l.lastMark.Load()
	expect.Eventually(t, "each desk runs a new command", func() bool { return l.desks[0].lastMark.Load() > now && l.desks[1].lastMark.Load() > now })
}
