package smolvm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/guest"
)

// keeperScript starts a machine, prints its status, and deletes it once its input
// ends. Only we hold the other end of that pipe, and the kernel closes it however
// we exit. smolvm detaches its hypervisor, which would otherwise run for good.
const keeperScript = `"$0" machine start --name "$1" >&2 && "$0" machine status --name "$1" --json
exec >/dev/null 2>&1
read -r line
"$0" machine delete --name "$1" --force
deleted=$?
rm -rf "$2" "$HOME"
exit $deleted`

// machine is one of smolvm's, with our agent running in it.
type machine struct {
	home       *home
	keeper     *exec.Cmd
	lifeline   io.Closer
	hypervisor *os.Process
	pid        int
	link       net.Conn
	console    backend.Console
	// stop ends the command that runs the agent, and so the machine.
	stop context.CancelFunc
	// done is closed once err and leftovers are set.
	done      chan struct{}
	err       error
	leftovers error
	closing   sync.Once
}

var _ backend.Detached = (*machine)(nil)

// Boot implements backend.Image.
func (i *image) Boot(ctx context.Context) (backend.Machine, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, bootLimit, fmt.Errorf("it hung for %v", bootLimit))
	defer cancel()
	h, err := i.newHome()
	if err != nil {
		return nil, fmt.Errorf("make the machine's folder: %w", err)
	}
	m := &machine{home: h, done: make(chan struct{})}
	socket, err := m.create(ctx, i)
	if err == nil {
		err = m.start(ctx)
	}
	if err == nil {
		err = m.lodge(i.boot)
	}
	if err != nil {
		return nil, errors.Join(err, m.release())
	}
	// A connection that comes before the agent listens is dropped.
	if _, err = m.console.AwaitProbe(ctx, m, 2*bootLimit); err == nil {
		m.link, err = new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w, having printed %q", err, m.console.Summary())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the agent: %w", err), m.Destroy())
	}
	return m, nil
}

// create gives the host's end of the link. It passes no flag that implies a network.
func (m *machine) create(ctx context.Context, i *image) (socket string, err error) {
	if err := m.home.furnish(ctx); err != nil {
		return "", err
	}
	// smolvm's own file system takes a few hundredths of its disk.
	storageGiB := i.size.DiskMB*11/10>>10 + 1
	args := []string{
		"--cpus", strconv.Itoa(i.size.VCPUs), "--mem", strconv.Itoa(i.size.MemoryMB),
		"--storage", strconv.Itoa(storageGiB), "--overlay", "1", "--expose-socket", guest.LinkSocket,
	}
	for _, volume := range i.volumes {
		args = append(args, "--volume", volume)
	}
	if _, err := m.home.run(ctx, "create", args...); err != nil {
		return "", err
	}
	dir, err := m.home.run(ctx, "data-dir")
	return filepath.Join(dir, path.Base(guest.LinkSocket)), err
}

// start is bounded by smolvm's own wait for a guest. Killing it sooner could
// leave a hypervisor that it has not yet recorded.
func (m *machine) start(ctx context.Context) error {
	var complaint backend.Console
	keeper := m.home.command(context.WithoutCancel(ctx), "/bin/sh", "-c", keeperScript, m.home.program, m.home.name(), m.home.dir)
	keeper.Stderr = &complaint
	lifeline, inErr := keeper.StdinPipe()
	output, outErr := keeper.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	m.keeper, m.lifeline = keeper, lifeline
	var status struct {
		State string `json:"state"`
		PID   int    `json:"pid"`
	}
	err := json.NewDecoder(output).Decode(&status)
	if err != nil || status.State != "running" || status.PID <= 1 {
		_ = m.dismissKeeper() // which completes the complaint
		return fmt.Errorf("smolvm started no machine: %s", complaint.Summary())
	}
	m.pid = status.PID
	m.hypervisor, err = os.FindProcess(m.pid)
	return err
}

// lodge runs the agent. Its command ends when the machine does.
func (m *machine) lodge(boot guest.Boot) error {
	var life context.Context
	life, m.stop = context.WithCancel(context.Background())
	argv := append([]string{"--interactive", "--", kitMount + "/" + agentName, guest.LodgeCommand}, boot.Argv()...)
	agent := m.home.machine(life, "exec", argv...)
	agent.Stdout, agent.Stderr = &m.console, &m.console
	if err := agent.Start(); err != nil {
		m.stop()
		return err
	}
	go func() {
		_ = agent.Wait()
		m.err = fmt.Errorf("the machine stopped (%s): %s", agent.ProcessState, m.console.Summary())
		m.leftovers = m.release()
		close(m.done)
	}()
	return nil
}

// release undoes as much as Boot did.
func (m *machine) release() error {
	if m.hypervisor != nil {
		// smolvm would first wait for the guest to shut down.
		_ = m.hypervisor.Kill()
	}
	return errors.Join(m.dismissKeeper(), m.home.remove())
}

func (m *machine) dismissKeeper() error {
	keeper := m.keeper
	if keeper == nil {
		return nil
	}
	m.keeper = nil
	_ = m.lifeline.Close()
	if err := keeper.Wait(); err != nil {
		return fmt.Errorf("smolvm machine delete: %w", err)
	}
	return nil
}

func (m *machine) Link() egressdns.Link { return egressdns.StreamLink(m.link) }

// Pause stops the hypervisor's process, as smolvm has no command that keeps a
// stopped machine in memory.
func (m *machine) Pause(context.Context) error { return m.signal(syscall.SIGSTOP) }

func (m *machine) Resume(context.Context) error { return m.signal(syscall.SIGCONT) }

func (m *machine) signal(signal syscall.Signal) error {
	select {
	case <-m.done:
		return m.err
	default:
		return m.hypervisor.Signal(signal)
	}
}

func (m *machine) HypervisorPID() int { return m.pid }

func (m *machine) Memory() (uint64, error) { return backend.Resident(m.pid) }

func (m *machine) Disk() (uint64, error) { return backend.AllocatedUnder(m.home.dir), nil }

func (m *machine) Done() <-chan struct{} { return m.done }

func (m *machine) Err() error { return m.err }

func (m *machine) Destroy() error {
	m.stop()
	<-m.done
	m.closing.Do(func() {
		_ = m.hypervisor.Release()
		if m.link != nil {
			_ = m.link.Close() // the gate may have been first
		}
	})
	return m.leftovers
}
