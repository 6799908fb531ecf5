package machine

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// refillDelay keeps a refill off the processors while the rig that was just
	// opened runs its first command.
	refillDelay = 250 * time.Millisecond
	refillRetry = 10 * time.Second
	// maxPooled is well short of the 24 days after which a paused guest would take
	// the gate's TCP timestamps for stale ones.
	maxPooled = 24 * time.Hour
)

// Pool hands out machines of one Spec, and keeps some paused and ready.
type Pool struct {
	stop    context.CancelFunc
	stopped chan struct{}
	taken   chan struct{}
	// loaded is closed once template or err is set.
	loaded   chan struct{}
	template *Template
	err      error

	mu    sync.Mutex // guards the rest
	ready []*Machine
	step  string
	// stepped is closed, and replaced, when step changes.
	stepped chan struct{}
}

// NewPool starts loading the spec's template. It then keeps size machines
// ready, while hasRoom allows.
func NewPool(spec Spec, size int, hasRoom func() bool) *Pool {
	ctx, stop := context.WithCancel(context.Background())
	p := &Pool{
		stop: stop, stopped: make(chan struct{}), taken: make(chan struct{}, 1),
		loaded: make(chan struct{}), stepped: make(chan struct{}),
	}
	go func() {
		defer close(p.stopped)
		p.template, p.err = NewTemplate(ctx, spec, p.setStep)
		close(p.loaded)
		if p.err == nil {
			p.refill(ctx, size, hasRoom)
		}
	}()
	return p
}

func (p *Pool) setStep(step string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if step != p.step {
		close(p.stepped)
		p.step, p.stepped = step, make(chan struct{})
	}
}

// Loading reports whether the template is still being built or loaded.
func (p *Pool) Loading() bool { return !isClosed(p.loaded) }

// Failed reports whether the template could not be made. Such a pool stays empty.
func (p *Pool) Failed() bool { return !p.Loading() && p.err != nil }

// Await waits for the template. A caller who gives up does not stop its build.
func (p *Pool) Await(ctx context.Context, progress pack.Progress) error {
	for p.Loading() {
		p.mu.Lock()
		step, stepped := p.step, p.stepped
		p.mu.Unlock()
		if step != "" {
			progress(step)
		}
		select {
		case <-stepped:
		case <-p.loaded:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return p.err
}

// Env lays a rig's variables over those that its image sets. Call it after Take.
func (p *Pool) Env(own rig.Env) rig.Env {
	env := rig.Env{}
	maps.Copy(env, p.template.pack.Env)
	maps.Copy(env, own)
	return env
}

// Take gives a machine that nobody has used.
func (p *Pool) Take(ctx context.Context, progress pack.Progress) (*Machine, error) {
	if err := p.Await(ctx, progress); err != nil {
		return nil, err
	}
	defer func() {
		select {
		case p.taken <- struct{}{}:
		default:
		}
	}()
	for m := p.pop(); m != nil; m = p.pop() {
		err := m.Wake(ctx)
		if err == nil {
			return m, nil
		}
		if err = errors.Join(err, m.Destroy()); ctx.Err() != nil {
			return nil, err
		}
		slog.Warn("dropped a pooled machine", "error", err)
	}
	progress("starting the machine")
	return p.template.Start(ctx)
}

func (p *Pool) pop() *Machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.ready) == 0 {
		return nil
	}
	m := p.ready[0]
	p.ready = p.ready[1:]
	return m
}

// Ready lists the machines that are waiting.
func (p *Pool) Ready() []*Machine {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]*Machine(nil), p.ready...)
}

func (p *Pool) refill(ctx context.Context, size int, hasRoom func() bool) {
	for emptied := time.Now(); ctx.Err() == nil; {
		if time.Since(emptied) > maxPooled {
			if err := p.empty(); err != nil {
				slog.Warn("renew the pool", "error", err)
			}
			emptied = time.Now()
		}
		if len(p.Ready()) < size && hasRoom() {
			err := p.add(ctx)
			if err == nil || ctx.Err() != nil {
				continue
			}
			slog.Warn("fill the pool", "error", err)
		}
		select {
		case <-p.taken:
			select {
			case <-time.After(refillDelay):
			case <-ctx.Done():
			}
		case <-time.After(refillRetry):
		case <-ctx.Done():
		}
	}
}

func (p *Pool) add(ctx context.Context) error {
	m, err := p.template.Start(ctx)
	if err != nil {
		return err
	}
	// Waking a running machine changes nothing, and makes its next waking quicker.
	if err = errors.Join(m.Driver.Warm(ctx), m.Wake(ctx)); err == nil {
		err = m.Pause(ctx)
	}
	if err != nil {
		return errors.Join(err, m.Destroy())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ready = append(p.ready, m)
	return nil
}

// Close stops any build and destroys the waiting machines. Those taken live on.
func (p *Pool) Close() error {
	p.stop()
	<-p.stopped
	return p.empty()
}

func (p *Pool) empty() (err error) {
	for m := p.pop(); m != nil; m = p.pop() {
		err = errors.Join(err, m.Destroy())
	}
	return err
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
