package stack

import (
	"fmt"
	"syscall"

	"github.com/prometheus/procfs"
)

func jobAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

// Process is a process as it was when listed.
type Process struct {
	PID  int
	Name string
	// started tells it from a later process with the same id.
	started uint64
}

// Running reports whether the process has yet to exit.
func (p Process) Running() bool {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return false
	}
	stat, err := proc.Stat()
	return err == nil && stat.Starttime == p.started && stat.State != "Z"
}

// Kill sends SIGKILL, unless the process has exited.
func (p Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(p.PID, syscall.SIGKILL) // It may have just exited.
	}
}

// Descendants lists the daemon's children, their children and so on.
func (d *Daemon) Descendants() ([]Process, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	children := map[int][]Process{}
	for _, proc := range procs {
		if stat, err := proc.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], Process{PID: stat.PID, Name: stat.Comm, started: stat.Starttime})
		}
	}
	found := children[d.PID()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, nil
}
