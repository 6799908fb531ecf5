package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend/qemu"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
)

// plainQEMU is a terminal on the same virtual hardware, which QEMU alone saves
// and restores. It pays for no gateway and no confinement.
type plainQEMU struct {
	dir string
	// hardware is the program and its arguments.
	hardware []string
	*plainMachine
}

type plainMachine struct {
	cmd     *exec.Cmd
	monitor *net.UnixConn
	answers *json.Decoder
	gate    *egressdns.Gate
	guest   *guest.Client
}

// startPlainQEMU boots a machine like f's parent, and uses it alike.
func (b *bench) startPlainQEMU(ctx context.Context, f forker) (*plainQEMU, error) {
	p := &plainQEMU{dir: b.scratch}
	var err error
	if p.hardware, err = f.hardware(); err != nil {
		return nil, err
	}
	options, err := f.up.Agent.Exec(ctx, f.parent, rig.ExecArgs{Command: `printf %s "$(</proc/cmdline)" | sed 's/ virtio_mmio[^ ]*//g'`})
	if err != nil {
		return nil, err
	}
	kernel, err := p.writeFiles(ctx, filepath.Join(string(b.binaries), "rig-guest"))
	if err != nil {
		return nil, err
	}
	if p.plainMachine, err = p.start(ctx, "parent.qcow2", "-kernel", kernel.Image, "-initrd", "initramfs", "-append", *options.Stdout); err != nil {
		return nil, err
	}
	if p.guest, err = guest.Claim(ctx, p.dial); err == nil {
		err = terminal.Surface{}.Preload(ctx, p.guest)
	}
	if err == nil {
		err = p.shell(ctx, forkUse, "built\n")
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// hardware reads the command line of the only rig's QEMU.
func (f forker) hardware() ([]string, error) {
	running, err := hypervisors(f.up.Daemon)
	if err != nil || len(running) != 1 {
		return nil, errors.Join(fmt.Errorf("found %d machines, want 1", len(running)), err)
	}
	proc, err := procfs.NewProc(running[0].PID)
	if err != nil {
		return nil, err
	}
	args, err := proc.CmdLine()
	if err != nil {
		return nil, err
	}
	hardware := []string{args[0], "-nodefaults", "-display", "none", "-no-reboot", "-serial", "null",
		"-object", fmt.Sprintf("memory-backend-ram,id=ram,size=%dM", terminalModel.Defaults().Size.MemoryMB)}
	for i, arg := range args {
		if slices.Contains([]string{"-machine", "-accel", "-cpu", "-smp", "-m", "-global", "-device"}, arg) {
			hardware = append(hardware, arg, args[i+1])
		}
	}
	return hardware, nil
}

func (p *plainQEMU) writeFiles(ctx context.Context, agent string) (pack.Kernel, error) {
	kernel, err := packs.Kernel(ctx, logStep)
	if err != nil {
		return kernel, err
	}
	built, err := packs.Pack(ctx, terminal.Surface{}.Recipe(), logStep)
	if err != nil {
		return kernel, err
	}
	disk, err := built.Disk(ctx, logStep)
	if err != nil {
		return kernel, err
	}
	stat, err := os.Stat(disk)
	if err != nil {
		return kernel, err
	}
	size := fmt.Sprint(stat.Size() + int64(terminalModel.Defaults().Size.DiskMB)<<20)
	overlay := pack.Tool{Argv: []string{"qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", disk, filepath.Join(p.dir, "parent.qcow2"), size}}
	initramfs, err := os.Create(filepath.Join(p.dir, "initramfs"))
	if err != nil {
		return kernel, err
	}
	return kernel, errors.Join(overlay.Run(ctx), qemu.WriteInitramfs(initramfs, agent, kernel.Modules), initramfs.Close())
}

func (p *plainQEMU) start(ctx context.Context, overlay string, more ...string) (*plainMachine, error) {
	m := &plainMachine{cmd: exec.CommandContext(ctx, p.hardware[0], slices.Concat(p.hardware[1:], more, []string{
		"-drive", "if=none,id=disk,format=qcow2,cache=unsafe,file=" + overlay,
		"-chardev", "socket,id=control,fd=3", "-mon", "control,mode=control", "-netdev", "socket,id=link,fd=4",
	})...)}
	var ours [2]net.Conn
	for i := range ours {
		fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		near, far := os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
		defer near.Close()
		defer far.Close()
		if ours[i], err = net.FileConn(near); err != nil {
			return nil, err
		}
		m.cmd.ExtraFiles = append(m.cmd.ExtraFiles, far)
	}
	m.cmd.Dir, m.cmd.Stderr, m.monitor, m.answers = p.dir, os.Stderr, ours[0].(*net.UnixConn), json.NewDecoder(ours[0])
	var err error
	if m.gate, err = egressdns.New(egressdns.StreamLink(ours[1]), egressdns.NewGuard(egressdns.Config{})); err != nil {
		return nil, err
	}
	if err := errors.Join(m.send("qmp_capabilities"), m.cmd.Start()); err != nil {
		return nil, errors.Join(err, m.gate.Close())
	}
	return m, nil
}

func (m *plainMachine) dial(ctx context.Context) (net.Conn, error) {
	return m.gate.DialGuest(ctx, guest.Port)
}

func (m *plainMachine) shell(ctx context.Context, line, want string) error {
	result, err := m.guest.Exec(ctx, guest.Command{Argv: guest.Bash(line)}, nil)
	return expect(string(result.Stdout)+string(result.Stderr), want, err)
}

// migrate moves the machine through a file, by the command "migrate" or "migrate-incoming".
func (m *plainMachine) migrate(direction, path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, _, err = m.monitor.WriteMsgUnix(fmt.Appendf(nil, `{"execute": "stop"}
		{"execute": "migrate-set-capabilities", "arguments": {"capabilities": [{"capability": "events", "state": true}]}}
		{"execute": "migrate-set-parameters", "arguments": {"max-bandwidth": 1099511627776}}
		{"execute": "getfd", "arguments": {"fdname": "state"}}
		{"execute": %q, "arguments": {"uri": "fd:state"}}`, direction), syscall.UnixRights(int(file.Fd())), nil)
	for err == nil {
		var message struct{ Data, Error struct{ Status, Desc string } }
		switch err = m.answers.Decode(&message); {
		case message.Error.Desc != "" || message.Data.Status == "failed":
			return fmt.Errorf("%s failed: %s", direction, message.Error.Desc)
		case message.Data.Status == "completed":
			return nil
		}
	}
	return err
}

func (m *plainMachine) send(command string) error {
	_, err := fmt.Fprintf(m.monitor, `{"execute": %q}`, command)
	return err
}

func (m *plainMachine) close() {
	// It is killed, so these have nothing to say.
	_, _, _, _ = m.cmd.Process.Kill(), m.cmd.Wait(), m.gate.Close(), m.monitor.Close()
}

// saveAndRestore times a migration to a file with no cap on its rate, and for each
// of count more QEMUs a copy of the overlay and a start from those, until its agent answers.
func (p *plainQEMU) saveAndRestore(ctx context.Context, count int) trial {
	state := filepath.Join(p.dir, "state")
	return whenQuiet(ctx, func(int) (time.Duration, error) {
		defer os.Remove(state)
		start := time.Now()
		if err := p.migrate("migrate", state, os.O_WRONLY|os.O_CREATE); err != nil {
			return 0, err
		}
		overlays := make([]string, count)
		for i := range overlays {
			overlays[i] = filepath.Join(p.dir, fmt.Sprintf("child%d.qcow2", i))
			defer os.Remove(overlays[i])
			if err := (pack.Tool{Argv: []string{"cp", filepath.Join(p.dir, "parent.qcow2"), overlays[i]}}).Run(ctx); err != nil {
				return 0, err
			}
		}
		if err := p.send("cont"); err != nil {
			return 0, err
		}
		var child *plainMachine
		var restores errgroup.Group
		for _, overlay := range overlays {
			started, err := p.start(ctx, overlay, "-incoming", "defer")
			if err != nil {
				return 0, err
			}
			defer started.close()
			child = started
			restores.Go(func() error { return started.restore(ctx, state, p.guest.Secret()) })
		}
		if err := restores.Wait(); err != nil {
			return 0, err
		}
		return time.Since(start), child.shell(ctx, forkCheck, "same\n")
	})
}

func (m *plainMachine) restore(ctx context.Context, state string, secret []byte) (err error) {
	if err = errors.Join(m.migrate("migrate-incoming", state, os.O_RDONLY), m.send("cont")); err == nil {
		m.guest, err = guest.Reclaim(ctx, m.dial, secret, false)
	}
	return err
}
