package guest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// forever is the wait of a call that only its context bounds.
	forever = 100 * 365 * 24 * time.Hour
	// maxDetailBytes has room for the longest path.
	maxDetailBytes = 5 << 10
	maxFieldBytes  = 32
)

var (
	errSilent = rig.Errorf(rig.OutcomeUnknown, "the machine stopped answering")
	errLost   = rig.Errorf(rig.OutcomeUnknown, "the connection to the machine was lost before it answered")
)

func errMisbehaved(what string) error {
	return rig.Errorf(rig.ActionFailed, "the machine's agent sent %s", what)
}

// flow is the data side of a call.
type flow struct {
	// wait is how long the call may rightly take, beyond patience.
	wait time.Duration
	// open marks a transfer of any length: each frame earns the guest more time.
	open bool
	// sink takes the guest's frames.
	sink wire.Sink
	// source gives the caller's frames, then errEnd. It runs beside the call, and
	// may still be blocked when the call returns.
	source func() (wire.Channel, []byte, error)
}

var errEnd = errors.New("end of input")

func call[Req, Res any](ctx context.Context, c *Client, method wire.Method[Req, Res], request Req, f flow) (Res, error) {
	current, err := c.connect(ctx)
	if err != nil {
		var none Res
		return none, err
	}
	return exchange(ctx, current.session, method, request, f)
}

// exchange makes one call. A guest that overruns its time loses the whole
// connection, which also frees any write that is stuck on it.
func exchange[Req, Res any](ctx context.Context, session *wire.Session, method wire.Method[Req, Res], request Req, f flow) (Res, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	dog := newWatchdog(patience+f.wait, f.open, func() {
		cancel(errSilent)
		_ = session.Close()
	})
	defer dog.stop()

	var result Res
	pending, err := method.Open(ctx, session, request)
	if err == nil {
		pending.Admit = func(size int) error {
			if size > bulk.Small {
				defer dog.pause()()
			}
			return bulk.Await(ctx, size)
		}
		if f.source != nil {
			go feed(pending, f, dog, cancel)
		}
		result, err = pending.Wait(func(channel wire.Channel, data []byte) error {
			if f.sink == nil || len(data) == 0 {
				return errMisbehaved("data that was not asked for")
			}
			defer dog.pause()()
			err := f.sink(channel, data)
			if err != nil {
				cancel(err)
			}
			return err
		})
	}
	if err == nil {
		return result, nil
	}
	var none Res
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	return none, distrust(err)
}

func feed[Res any](pending *wire.Call[Res], f flow, dog *watchdog, cancel context.CancelCauseFunc) {
	for {
		resume := dog.pause()
		channel, data, err := f.source()
		resume()
		// A send that fails shows as the call's own error.
		switch {
		case errors.Is(err, errEnd):
			_ = pending.CloseSend()
			return
		case err != nil:
			cancel(err)
			return
		case pending.Send(channel, data) != nil:
			return
		}
	}
}

// distrust keeps a guest from speaking for the shim, as by saying that the rig
// is closed or the token is bad.
func distrust(err error) error {
	told, ok := errors.AsType[*rig.Error](err)
	if !ok {
		return errLost
	}
	code := rig.ActionFailed
	switch told.Code {
	case rig.Invalid, rig.TooLarge, rig.Unsupported:
		code = told.Code
	}
	return &rig.Error{Code: code, Detail: shorten(told.Detail, maxDetailBytes), Field: shorten(told.Field, maxFieldBytes)}
}

func shorten(text string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), limit)], "?"))
}

// watchdog counts the time that a call spends waiting for the guest, leaving
// out the time that it spends waiting for the caller.
type watchdog struct {
	budget time.Duration
	refill bool

	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	since   time.Time
	pauses  int
	stopped bool
}

func newWatchdog(budget time.Duration, refill bool, expire func()) *watchdog {
	return &watchdog{budget: budget, refill: refill, left: budget, since: time.Now(), timer: time.AfterFunc(budget, expire)}
}

func (w *watchdog) pause() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pauses++; w.pauses == 1 {
		w.timer.Stop()
		w.left -= time.Since(w.since)
	}
	return w.resume
}

func (w *watchdog) resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pauses--; w.pauses > 0 || w.stopped {
		return
	}
	if w.refill {
		w.left = w.budget
	}
	w.since = time.Now()
	w.timer.Reset(w.left)
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}
