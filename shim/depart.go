package shim

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	parallelMoves = 2
	// The pause between attempts doubles with each that has held the rig up.
	firstMovePause = time.Second
	maxMovePause   = 30 * time.Second
	// lastCall is how long before a drain's deadline running actions stop holding a move up.
	lastCall = time.Minute
	// moveTimeout bounds an attempt up to its commit, base disks included.
	moveTimeout   = 10 * time.Minute
	commitTimeout = 3 * time.Minute
	outboxCheck   = 5 * time.Millisecond
)

var (
	errChanged    = errors.New("the rig woke or hibernated meanwhile")
	errStayed     = errors.New("the other host could not start the rig")
	errLostOnMove = errors.New("the host that it was moving to stopped reporting")
)

// evacuate hands to other hosts every rig that it can, until ctx ends.
func (s *Shim) evacuate(ctx context.Context) {
	if s.snapshots.bucket == nil {
		slog.Warn("no rig can move, since this host has no --archive; those still open at the deadline will close")
		return
	}
	slots := semaphore.NewWeighted(parallelMoves)
	var rigs sync.WaitGroup
	for _, ref := range s.rigs.refs() {
		if in, err := s.rigs.find(ref); err == nil {
			rigs.Go(func() { (&mover{shim: s, in: in}).persist(ctx, slots) })
		}
	}
	rigs.Wait()
}

// mover takes one rig off a draining host.
type mover struct {
	shim *Shim
	in   *instance
	// needs is nil until a gateway first asks.
	needs   *machine.Needs
	luggage link.Luggage
	pause   time.Duration
	// undo takes back what an attempt has done to the rig, last first.
	undo []func()
}

func (v *mover) persist(ctx context.Context, slots *semaphore.Weighted) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.in.life, cancel)()
	if await(ctx, v.in.settled) != nil || v.in.berth == nil {
		return
	}
	logged := ""
	for v.pause = firstMovePause; slots.Acquire(ctx, 1) == nil; {
		err := v.attempt(ctx, logged != "")
		if slots.Release(1); err == nil {
			return
		}
		if err.Error() != logged && ctx.Err() == nil {
			logged = err.Error()
			slog.Info("a rig cannot move yet", "rig", v.in.request.ID, "cause", err)
		}
		if pace.Sleep(ctx, v.pause) != nil {
			return
		}
	}
}

func (v *mover) urgent() bool {
	_, deadline := v.shim.rigs.load()
	return time.Until(deadline) < lastCall
}

func (v *mover) attempt(ctx context.Context, again bool) error {
	in := v.in
	if in.door.busy() && !v.urgent() {
		return errBusy
	}
	defer v.rollBack()
	var move link.Move
	to, err := askGateway(ctx, &v.shim.domains, func(gateway *wire.Session) (link.Target, error) {
		v.rollBack()
		move = link.Move{Ref: in.request.Ref, Attempt: rand.Text()}
		return v.send(ctx, gateway, link.Departure{Move: move, Again: again})
	})
	if err != nil {
		return err
	}
	switch v.commit(ctx, link.Commitment{Move: move, To: to}) {
	case link.Moved:
		v.shim.rigs.markMoved(in.request.Ref)
		in.door.markMoved()
		in.close(rig.ServerShutdown)
		slog.Info("rig moved", "rig", in.request.ID, "to", to.Host)
		return nil
	case link.Stay:
		return errStayed
	default:
		if ctx.Err() != nil {
			in.close(rig.ServerShutdown)
		}
		in.fail(errLostOnMove)
		return errLostOnMove
	}
}

func (v *mover) rollBack() {
	for ; len(v.undo) > 0; v.undo = v.undo[:len(v.undo)-1] {
		v.undo[len(v.undo)-1]()
	}
}

// commit asks until it is answered, since the machine may not run meanwhile.
func (v *mover) commit(ctx context.Context, commitment link.Commitment) link.Verdict {
	for {
		verdict, err := askGateway(ctx, &v.shim.domains, func(gateway *wire.Session) (link.Verdict, error) {
			ctx, cancel := context.WithTimeout(ctx, commitTimeout)
			defer cancel()
			return link.Commit.Call(ctx, gateway, commitment)
		})
		if err == nil {
			return verdict
		}
		if pace.Sleep(ctx, reportRetry) != nil {
			return link.Lost
		}
	}
}

// send leaves the rig stopped here and loaded on the target.
func (v *mover) send(ctx context.Context, gateway *wire.Session, departure link.Departure) (link.Target, error) {
	ctx, cancel := context.WithTimeout(ctx, moveTimeout)
	defer cancel()
	call, err := link.Depart.Open(ctx, gateway, departure)
	if err != nil {
		return link.Target{}, err
	}
	next := v.describe
	return call.Wait(func(wire.Channel, []byte) error {
		err := next(ctx, call)
		if next = v.ship; err == nil || errors.Is(err, wire.ErrBroken) {
			return err
		}
		return rig.AsError(err, rig.ActionFailed) // Another gateway would fare no better.
	})
}

func (v *mover) describe(ctx context.Context, call *wire.Call[link.Target]) (err error) {
	in := v.in
	in.mu.Lock()
	m, stored := in.machine, in.dormant
	in.mu.Unlock()
	if v.luggage.Hibernated = stored != nil; stored != nil {
		v.needs, v.luggage.Bytes = &stored.needs, uint64(stored.bytes)
	} else if v.needs == nil {
		err = v.pin(ctx, m)
	}
	if err != nil {
		return err
	}
	if v.luggage.Needs, err = json.Marshal(v.needs); err != nil {
		return err
	}
	body, err := wire.Marshal(v.luggage)
	if err != nil {
		return err
	}
	return call.Send(wire.Data, body)
}

// pin keeps the base disk, which is slow the first time, while the rig runs on.
func (v *mover) pin(ctx context.Context, m *machine.Machine) error {
	v.in.power.Lock()
	capture, err := m.Capture(ctx)
	v.in.power.Unlock()
	if err != nil {
		return err
	}
	defer capture.Close()
	needs, err := capture.Pin(ctx, v.in.berth.bases)
	if err == nil {
		v.needs = &needs
	}
	return err
}

func (v *mover) ship(ctx context.Context, call *wire.Call[link.Target]) error {
	if err := v.halt(ctx); err != nil {
		return err
	}
	to := bufio.NewWriterSize(call, wire.MaxDataBytes)
	err := v.in.sendParcel(to)
	if err == nil {
		err = v.sendMachine(ctx, to)
	}
	if err != nil {
		return err
	}
	return errors.Join(to.Flush(), call.CloseSend())
}

// halt lets running calls end and their outcomes be stored, which only this host
// can vouch for, and then stops the machine.
func (v *mover) halt(ctx context.Context) error {
	in := v.in
	v.pause = min(2*v.pause, maxMovePause)
	v.undo = append(v.undo, func() {
		if in.door.moved.Err() == nil {
			in.door.reopen()
		}
	})
	if err := in.door.shut(ctx, v.urgent()); err != nil {
		return err
	}
	if err := in.fence.set(ctx, in.fence.current()); err != nil {
		return err
	}
	reporting, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	for v.shim.outbox.hurry(); v.shim.outbox.owes(in.request.Ref); {
		if pace.Sleep(reporting, outboxCheck) != nil {
			return errNoGateway
		}
	}
	in.stopRecording()
	v.undo = append(v.undo, func() { v.shim.record(in) })
	in.power.Lock()
	v.undo = append(v.undo, in.power.Unlock)
	m := in.currentMachine()
	if (m == nil) != v.luggage.Hibernated {
		return errChanged
	}
	if in.currentStatus().Phase != rig.Ready {
		return nil
	}
	v.undo = append(v.undo, func() { _ = in.resume(m) }) // A rig that does not wake has failed.
	return m.Pause(in.life)
}

func (v *mover) sendMachine(ctx context.Context, to io.Writer) error {
	if v.luggage.Hibernated {
		return v.in.dormant.read(func(from io.Reader) error {
			_, err := io.Copy(to, from)
			return err
		})
	}
	capture, err := v.in.currentMachine().Capture(ctx)
	if err != nil {
		return err
	}
	defer capture.Close()
	_, err = capture.Save(ctx, to, v.in.berth.bases)
	return err
}
