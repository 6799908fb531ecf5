package ios

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/backend/ios/simctl"
	"github.com/rigs/rigs/shim/device"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	surfaceios "github.com/rigs/rigs/shim/surface/ios"
)

const (
	bootTimeout = 10 * time.Minute
	// diskEvery spaces out the walks of a device's many files.
	diskEvery = 30 * time.Second
)

var (
	errSlowBoot  = fmt.Errorf("the simulator did not start within %v", bootTimeout)
	errDestroyed = errors.New("the simulator was deleted")
	errAgentGone = errors.New("the simulator or its WebDriverAgent has stopped")
)

// simulator implements device.Device.
type simulator struct {
	backend *Backend
	spec    device.Spec
	device  simctl.Device
	agent   *agent
	driver  surfaceios.Driver
	life    context.Context
	end     context.CancelCauseFunc
	destroy func() error

	mu       sync.Mutex // guards the rest
	disk     uint64
	measured time.Time
}

// Boot implements device.Backend.
func (b *Backend) Boot(ctx context.Context, spec device.Spec, progress func(step string)) (device.Device, error) {
	if !b.Bridge.Installed() {
		return nil, ErrNoBridge
	}
	ctx, cancel := context.WithTimeoutCause(ctx, bootTimeout, errSlowBoot)
	defer cancel()
	s := &simulator{backend: b, spec: spec}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.destroy = sync.OnceValue(s.remove)
	if err := s.start(ctx, progress); err != nil {
		return nil, errors.Join(err, s.Destroy())
	}
	return s, nil
}

func (s *simulator) start(ctx context.Context, progress func(step string)) error {
	b := s.backend
	runtime, model, err := b.choose(ctx)
	if err != nil {
		return err
	}
	progress(fmt.Sprintf("creating an %s with %s", model.Name, runtime.Name))
	// Apple's service would finish a device whose maker was stopped, after we had looked for it.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), toolTimeout)
	defer cancel()
	if s.device, err = b.set.Create(creating, s.spec.ID, model, runtime); err != nil {
		return err
	}
	progress("booting the simulator")
	if err := s.device.Boot(ctx); err != nil {
		return err
	}
	progress("starting WebDriverAgent")
	if err := s.device.Install(ctx, b.Bridge.app()); err != nil {
		return err
	}
	if s.agent, err = startAgent(ctx, s.device); err != nil {
		return err
	}
	s.driver, err = surfaceios.NewDriver(ctx, s.device, s.agent.Client, b.options.HostAccess)
	return err
}

func (s *simulator) remove() error {
	s.end(errDestroyed)
	// A create that failed may have made the device without giving its id.
	err := s.backend.remove(context.Background(), func(d simctl.Device) bool { return d.Name == s.spec.ID })
	if s.agent != nil {
		s.agent.release()
	}
	return err
}

func (s *simulator) Destroy() error         { return s.destroy() }
func (s *simulator) Driver() surface.Driver { return s.driver }
func (s *simulator) Display() rig.Display   { return s.driver.Display() }
func (s *simulator) Done() <-chan struct{}  { return s.life.Done() }
func (s *simulator) Err() error             { return context.Cause(s.life) }

func (s *simulator) Ping(ctx context.Context) error {
	err := s.agent.Ping(ctx)
	if errors.Is(err, syscall.ECONNREFUSED) {
		s.end(errAgentGone)
	}
	return err
}

// Pause leaves the simulator running: simctl can only shut one down, which would end its apps.
func (*simulator) Pause(context.Context) error  { return nil }
func (*simulator) Resume(context.Context) error { return nil }

// Memory gives the rig's whole size, since simctl neither limits nor measures it.
func (s *simulator) Memory() (uint64, error) { return uint64(s.spec.Size.MemoryMB) << 20, nil }

func (s *simulator) Disk() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.measured) >= diskEvery {
		s.disk, s.measured = backend.AllocatedUnder(filepath.Join(string(s.backend.set), s.device.UDID)), time.Now()
	}
	return s.disk, nil
}
