package shim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/wire"
)

// handOverTimeout keeps a guest or a page that hangs from blocking a change of control.
const handOverTimeout = 5 * time.Second

func (s *Shim) setControl(ctx context.Context, request link.SetControlRequest, _ *wire.Stream) (wire.None, error) {
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, in.setControl(ctx, request.Control)
}

// setControl fails a takeover for as long as the guest is too slow to confirm
// that earlier input has ended.
func (in *instance) setControl(ctx context.Context, control link.Control) error {
	if err := in.fence.set(ctx, control); err != nil {
		return err
	}
	if m := in.unreleased.Load(); m != nil && control.Holder != "" {
		if err := in.release(ctx, m); in.unreleased.Load() != nil {
			return fmt.Errorf("release input: %w", err)
		}
	}
	return nil
}

// handOver leaves no key down for the next holder, and no record of a private one.
func (in *instance) handOver(before, after link.Control) {
	if after.Private {
		in.cast.SetControl(after)
	} else {
		defer in.cast.SetControl(after)
	}
	changesHands := before.Holder != after.Holder || after.Holder == ""
	turnsPrivate := after.Private && (changesHands || !before.Private)
	if turnsPrivate {
		in.purged.Store(int32(link.CodeMayRun))
	}
	// It is no use of the rig, so that a rig that is full of them is still handed over.
	in.mu.Lock()
	in.lastUsed = time.Now()
	in.mu.Unlock()
	m, err := in.wake()
	if m == nil || err != nil {
		return // No machine is running that could have a key down.
	}
	ctx, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	if changesHands {
		err = in.release(ctx, m)
	}
	if before.Private && (changesHands || !after.Private) {
		in.forgetDenials(m)
		if driver, ok := m.Driver.(surface.Forgetter); ok {
			err = errors.Join(err, driver.Forget(ctx))
		}
	}
	if err != nil && in.life.Err() == nil {
		slog.Warn("hand over control", "rig", in.request.ID, "error", err)
	}
	if turnsPrivate {
		in.purge(m)
	}
}

func (in *instance) release(ctx context.Context, m *machine.Machine) error {
	err := releaseInput(ctx, m)
	if err != nil && (ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)) {
		in.unreleased.Store(m)
	} else {
		in.unreleased.Store(nil)
	}
	return err
}

func releaseInput(ctx context.Context, m *machine.Machine) error {
	if driver, ok := m.Driver.(surface.Releaser); ok {
		return driver.ReleaseInput(ctx)
	}
	// The guest reads in order, so its answer shows that it has had every cancellation.
	_, err := m.Guest.Exec(ctx, guest.Command{Argv: []string{"/bin/true"}, Timeout: handOverTimeout}, nil)
	return err
}

// forgetDenials hides what the gate has refused so far, which a person may have typed.
func (in *instance) forgetDenials(m *machine.Machine) {
	if denials := m.Denied(); len(denials) > 0 {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.deniedAfter = denials[0].At
	}
}

// request pins the rig for as long as a request for a person stands.
func (f *fence) request(args *rig.RequestControlArgs) rig.Result {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requestedUntil = time.Now().Add(rig.Seconds(args.TimeoutS))
	return rig.Result{Text: "Asked for a person. wait_for_control returns once they have taken control and handed it back."}
}

// awaitHandBack also counts a hand-back that came before it, unless the actor
// has gone back to work since.
func (f *fence) awaitHandBack(ctx context.Context, actor string, args *rig.WaitForControlArgs) (rig.Result, error) {
	timeout := time.NewTimer(rig.Seconds(args.TimeoutS))
	defer timeout.Stop()
	for {
		f.mu.Lock()
		control, changed := f.control, f.changed
		back := control.Name != "" && control.Holder == "" && !f.resumed[actor]
		if back {
			f.resumed[actor] = true
		}
		f.mu.Unlock()
		if back {
			return rig.Result{Text: describeReturn(control), Data: rig.WaitForControlData{HandedBack: true, Change: control.Change}}, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return rig.Result{}, ctx.Err()
		case <-timeout.C:
			if control.Holder == "" {
				return rig.Result{Text: "Timed out. Nobody has taken control.", Data: rig.WaitForControlData{TimedOut: true}}, nil
			}
			return rig.Result{
				Text: fmt.Sprintf("Timed out. %s still holds control.", control.Name),
				Data: rig.WaitForControlData{TimedOut: true, Controller: control.Name},
			}, nil
		}
	}
}

func describeReturn(control link.Control) string {
	ending := map[rig.ControlChange]string{rig.Forced: "an admin ended it", rig.Lapsed: "left without handing it back"}[control.Change]
	if ending == "" {
		ending = "handed it back"
	}
	return fmt.Sprintf("A person (%s) took control and %s.", control.Name, ending)
}

// notes tells each agent, once, that a person has had the rig.
func (f *fence) notes(actor link.Actor) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !actor.Agent || f.control.Name == "" || f.control.Holder != "" || f.told[actor.ID] {
		return nil
	}
	f.told[actor.ID] = true
	return []string{describeReturn(f.control) + " They may have acted on the rig, so look before you go on."}
}

// fencedTerminal drops a shell's input while another holds control.
type fencedTerminal struct {
	guest.Terminal
	fence *fence
	actor string
}

func (t fencedTerminal) Recv() (wire.Channel, []byte, error) {
	for {
		channel, data, err := t.Terminal.Recv()
		if err != nil || channel != wire.Data || !t.fence.current().Bars(t.actor, rig.Mutate) {
			return channel, data, err
		}
	}
}

// shellEnv keeps a shell from saving its history, as its user may go private later.
func shellEnv(base rig.Env) rig.Env {
	env := rig.Env{}
	maps.Copy(env, base)
	env["HISTFILE"] = "/dev/null"
	return env
}
