package qemu

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/backend/confine"
	"github.com/rigs/rigs/shim/backend/patch"
)

// machine is one QEMU process.
type machine struct {
	process *os.Process
	monitor *monitor
	link    *net.UnixConn
	disk    *os.File
	console backend.Console
	done    chan struct{}
	err     error
	// origin is empty in a machine that was booted.
	origin origin

	// copying is held during a capture, and guards the rest.
	copying sync.Mutex
	mapping patch.Mapping
	// merged says that the machine's own layer holds all of the origin's too.
	merged bool
}

// start runs QEMU with a monitor and a network link added to v.
func (b *Backend) start(v invocation, policy confine.Policy) (*machine, error) {
	h, err := b.host()
	if err != nil {
		return nil, err
	}
	control, theirControl, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirControl.Close()
	link, theirLink, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	defer theirLink.Close()
	v.add("-chardev", fmt.Sprintf("socket,id=control,fd=%d", v.pass(theirControl)), "-mon", "control,mode=control")
	v.add("-netdev", fmt.Sprintf("socket,id=link,fd=%d", v.pass(theirLink)))

	if b.config.Accelerator == KVM {
		policy.Device = kvmDevice
	}
	m := &machine{link: link, done: make(chan struct{})}
	cmd := confine.Command(policy, h.program, v.args...)
	cmd.ExtraFiles, cmd.Stdout, cmd.Stderr = v.files, &m.console, &m.console
	started := make(chan error)
	go func() {
		// QEMU dies with the thread that started it, so this one stays until then.
		runtime.LockOSThread()
		defer close(m.done)
		defer control.Close()
		defer link.Close()
		var err error
		if v.disk != nil {
			// The caller closes its own copy.
			m.disk, err = keep(v.disk)
			defer m.disk.Close()
		}
		var release func()
		if err == nil {
			release, err = confine.Start(cmd)
		}
		started <- err
		if err == nil {
			defer release()
			how := "its guest powered off, rebooted or crashed"
			if cmd.Wait() != nil {
				how = cmd.ProcessState.String()
			}
			m.err = fmt.Errorf("the machine stopped (%s): %s", how, m.console.Summary())
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start QEMU: %w", err)
	}
	m.process = cmd.Process
	if m.monitor, err = newMonitor(control); err != nil {
		return nil, m.abandon(err)
	}
	return m, nil
}

// private gives the resident bytes of a process that come from no file.
func private(pid int) (uint64, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, fmt.Errorf("measure QEMU: %w", err)
	}
	status, err := proc.NewStatus()
	if err != nil {
		return 0, fmt.Errorf("measure QEMU: %w", err)
	}
	return status.RssAnon + status.VmPTE, nil
}

// abandon destroys a machine that failed with err, and gives QEMU's own account
// if it has one.
func (m *machine) abandon(err error) error {
	select {
	case <-m.done:
		return m.err
	case <-time.After(backend.LastWords):
		return errors.Join(err, m.Destroy())
	}
}

func (m *machine) Link() egressdns.Link { return egressdns.StreamLink(m.link) }

func (m *machine) Pause(ctx context.Context) error {
	return m.monitor.run(ctx, command{Execute: "stop"})
}

func (m *machine) Resume(ctx context.Context) error {
	return m.monitor.run(ctx, command{Execute: "cont"})
}

func (m *machine) Memory() (uint64, error) {
	if m.origin.memory == nil || m.origin.memory.cached && m.origin.patch == nil {
		return backend.Resident(m.process.Pid)
	}
	// A capture's pages are resident whether or not any machine has touched them.
	own, ownErr := private(m.process.Pid)
	shared, sharedErr := m.origin.inMemory().share()
	return own + shared, errors.Join(ownErr, sharedErr)
}

func (m *machine) Disk() (uint64, error) {
	own, ownErr := backend.Allocated(m.disk)
	shared, sharedErr := m.origin.layers.share()
	return own + shared, errors.Join(ownErr, sharedErr)
}

func (m *machine) Done() <-chan struct{} { return m.done }

func (m *machine) Err() error { return m.err }

func (m *machine) Destroy() error {
	if err := m.process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill QEMU: %w", err)
	}
	<-m.done
	return nil
}
