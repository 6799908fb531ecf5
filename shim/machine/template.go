package machine

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

// settling lets a guest's kernel finish the clearing up that it puts off, which
// every clone would otherwise repeat. It gives no sign of having done so.
const settling = time.Second

// Spec says what machines to make.
type Spec struct {
	Surface surface.Surface
	Backend backend.Backend
	Size    rig.Size
	Packs   *pack.Store
	Guard   *egressdns.Guard
	// The pack is built from Debian's archive, unless one of these is set.
	Base   *pack.Base
	Import func(context.Context, pack.Progress) (pack.Import, error)
}

func (s Spec) pack(ctx context.Context, progress pack.Progress) (pack.Pack, error) {
	switch {
	case s.Import != nil:
		return s.imported(ctx, progress)
	case s.Base != nil:
		return s.pulled(ctx, progress)
	}
	return s.Packs.Pack(ctx, s.Surface.Recipe(), progress)
}

// Template makes machines of one Spec.
type Template struct {
	spec  Spec
	pack  pack.Pack
	image backend.Image
	// snapshot is nil on a backend that has none.
	snapshot backend.Snapshot
}

// NewTemplate builds or loads the spec's pack and snapshot.
func NewTemplate(ctx context.Context, spec Spec, progress pack.Progress) (*Template, error) {
	built, err := spec.pack(ctx, progress)
	if err != nil {
		return nil, err
	}
	t := &Template{spec: spec, pack: built}
	if t.image, err = spec.Backend.Image(ctx, backend.Spec{Pack: built, Size: spec.Size}, progress); err != nil {
		return nil, err
	}
	if snapshotter, ok := t.image.(backend.Snapshotter); ok {
		if t.snapshot, err = t.loadSnapshot(ctx, snapshotter, progress); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// loadSnapshot boots a second machine if the first stops before its agent answers,
// as an emulated one does on rare occasions. Nothing has run in it by then.
func (t *Template) loadSnapshot(ctx context.Context, from backend.Snapshotter, progress pack.Progress) (backend.Snapshot, error) {
	stoppedInBoot := false
	prepare := func(bare backend.Machine) error {
		answered := false
		_, err := connect(ctx, bare, t.spec.Guard, func(ctx context.Context, m *Machine) error {
			answered = true
			return t.prepareSnapshot(ctx, m)
		})
		stoppedInBoot = err != nil && !answered && errors.Is(err, bare.Err())
		return err
	}
	snapshot, err := from.Snapshot(ctx, prepare, progress)
	if stoppedInBoot {
		progress("booting again, since " + err.Error())
		return from.Snapshot(ctx, prepare, progress)
	}
	return snapshot, err
}

// prepareSnapshot leaves a machine paused, with its workload running and its
// agent waiting for the next claim.
func (t *Template) prepareSnapshot(ctx context.Context, m *Machine) error {
	if err := t.spec.Surface.Prepare(ctx, m.Guest); err != nil {
		return err
	}
	if preloader, ok := t.spec.Surface.(surface.Preloader); ok {
		// A workspace's own image need not hold all that is usually read ahead.
		if err := preloader.Preload(ctx, m.Guest); err != nil && (t.spec.Base == nil || t.spec.Base.Workspace == "") {
			return err
		}
	}
	if err := m.Guest.Release(ctx); err != nil {
		return err
	}
	return errors.Join(pace.Sleep(ctx, settling), m.Pause(ctx), m.Gate.Close())
}

// Start gives a machine by the quickest way that the backend has.
func (t *Template) Start(ctx context.Context) (*Machine, error) {
	if t.snapshot == nil {
		return t.Boot(ctx)
	}
	bare, err := t.snapshot.Restore(ctx)
	if err != nil {
		return nil, err
	}
	return connect(ctx, bare, t.spec.Guard, t.attach)
}

// Boot gives a machine from a cold start.
func (t *Template) Boot(ctx context.Context) (*Machine, error) {
	bare, err := t.image.Boot(ctx)
	if err != nil {
		return nil, err
	}
	return connect(ctx, bare, t.spec.Guard, func(ctx context.Context, m *Machine) error {
		if err := t.spec.Surface.Prepare(ctx, m.Guest); err != nil {
			return err
		}
		return t.attach(ctx, m)
	})
}

func (t *Template) attach(ctx context.Context, m *Machine) error {
	driver, err := t.spec.Surface.Attach(ctx, m.parts())
	if err != nil {
		return err
	}
	m.Driver, m.surface = driver, t.spec.Surface
	go func() {
		// A pack is safe from collection for as long as it is reachable.
		<-m.Done()
		runtime.KeepAlive(t.pack)
	}()
	return nil
}
