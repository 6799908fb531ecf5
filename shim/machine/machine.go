// Package machine turns a backend's bare machines into ones that take verbs:
// behind a gate, with an identity of their own and a surface's driver attached.
package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

// Machine is a guest that answers. Nothing is allowed through its Gate at first.
// A phone has neither Gate nor Guest.
type Machine struct {
	backend.Machine
	Gate   *egressdns.Gate
	Guest  *guest.Client
	Driver surface.Driver

	surface surface.Surface
	guard   *egressdns.Guard

	// power is held to pause or resume, and guards paused.
	power  sync.Mutex
	paused bool
}

// connect puts a bare machine behind a gate, claims its agent, and runs then.
// If any of that fails it destroys the machine.
func connect(ctx context.Context, bare backend.Machine, guard *egressdns.Guard, then func(context.Context, *Machine) error) (*Machine, error) {
	return enclose(ctx, bare, guard, func(ctx context.Context, m *Machine) (err error) {
		if m.Guest, err = guest.Claim(ctx, m.dialAgent); err != nil {
			return err
		}
		return then(ctx, m)
	})
}

// enclose is connect, with the agent left to then.
func enclose(ctx context.Context, bare backend.Machine, guard *egressdns.Guard, then func(context.Context, *Machine) error) (*Machine, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-bare.Done():
			cancel(bare.Err())
		case <-ctx.Done():
		}
	}()

	m := &Machine{Machine: bare, guard: guard}
	var err error
	if m.Gate, err = egressdns.New(bare.Link(), guard); err == nil {
		err = then(ctx, m)
	}
	if err != nil {
		return nil, errors.Join(m.Explain(err), m.Destroy())
	}
	return m, nil
}

func (m *Machine) dialAgent(ctx context.Context) (net.Conn, error) {
	if m.Stopped() {
		return nil, net.ErrClosed
	}
	return m.Gate.DialGuest(ctx, guest.Port)
}

// Stopped reports whether the machine has died or been destroyed.
func (m *Machine) Stopped() bool { return isClosed(m.Done()) }

// Explain gives the machine's death as the cause of err, if it has died.
func (m *Machine) Explain(err error) error {
	// A dying machine's link ends before its exit is seen.
	if m.Gate != nil && m.Gate.Ended() {
		select {
		case <-m.Done():
		case <-time.After(backend.LastWords):
		}
	}
	if m.Stopped() {
		return m.Err()
	}
	return err
}

// Denied lists what the gate refused lately, newest first.
func (m *Machine) Denied() []rig.Denial {
	denials := []rig.Denial{}
	if m.Gate == nil {
		return denials
	}
	for _, denial := range m.Gate.Denied() {
		denials = append(denials, rig.Denial(denial))
	}
	return denials
}

// parts gives what a driver may use.
func (m *Machine) parts() surface.Machine {
	parts := surface.Machine{Guest: m.Guest, Denied: m.Denied}
	if injector, ok := m.Machine.(backend.Injector); ok {
		parts.Inject = injector.Inject
	}
	return parts
}

// Pause stops the guest's processors and keeps its memory.
func (m *Machine) Pause(ctx context.Context) error {
	m.power.Lock()
	defer m.power.Unlock()
	err := m.Machine.Pause(ctx)
	m.paused = m.paused || err == nil
	return err
}

// Wake resumes a paused machine and corrects its clock.
func (m *Machine) Wake(ctx context.Context) error {
	m.power.Lock()
	err := m.Resume(ctx)
	m.paused = m.paused && err != nil
	m.power.Unlock()
	if err == nil && m.Guest != nil {
		err = m.setClock(ctx)
	}
	if err != nil {
		return fmt.Errorf("wake machine: %w", err)
	}
	return nil
}

// setClock tries again if the guest was slow to take the time, which was then stale.
func (m *Machine) setClock(ctx context.Context) error {
	const tries, prompt = 3, 500 * time.Millisecond
	for range tries {
		sent := time.Now()
		if err := m.Guest.SetClock(ctx); err != nil || time.Since(sent) < prompt {
			return err
		}
	}
	return nil
}

// Destroy ends the machine and everything attached to it.
func (m *Machine) Destroy() error {
	err := m.Machine.Destroy()
	// With the machine gone, these have nothing left to fail at.
	if m.Guest != nil {
		_ = m.Guest.Close()
	}
	if m.Driver != nil {
		_ = m.Driver.Close()
	}
	if m.Gate != nil {
		_ = m.Gate.Close()
	}
	return err
}
