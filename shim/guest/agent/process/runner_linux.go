// Package process runs commands as the machine's user, each in a cgroup of its
// own, and reaps every child of PID 1.
package process

import (
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

// Runner starts processes. A machine has one, since it waits for all children.
type Runner struct {
	workload workload
	null     *os.File

	// mu is held across each fork, so that no child is reaped before it is known.
	mu      sync.Mutex
	serial  int
	waiting map[int]*child
	// lingering holds the children that have exited, until their cgroups are empty.
	lingering []*child
	// spare, if set, is an empty cgroup for the next command. To make and remove
	// one is a good part of a short command's cost.
	spare string
	// orphans are the terminals whose connection broke, oldest first.
	orphans []*terminal
	// viewers are the calls of Shell, each with a channel that closes as it returns.
	viewers map[*wire.Stream]chan struct{}
}

// child is a command's first process.
type child struct {
	// cgroup is empty once the command has none. Runner.mu guards it and killed.
	cgroup string
	killed bool
	exited chan struct{}
	code   int // set before exited closes
}

// NewRunner sets up the cgroups and starts reaping.
func NewRunner() (*Runner, error) {
	workload, err := newWorkload()
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	r := &Runner{workload: workload, null: null, waiting: map[int]*child{}, viewers: map[*wire.Stream]chan struct{}{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r, nil
}

func (r *Runner) reap() {
	for r.reapOne() {
	}
	// A cgroup's last process is an orphan or a first process, so it ends here.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lingering = slices.DeleteFunc(r.lingering, r.vacateLocked)
}

// vacateLocked takes its cgroup from a child that has exited, unless it is still in use.
func (r *Runner) vacateLocked(c *child) bool {
	// Some kernels also kill whatever is later started in a cgroup that was killed.
	if r.spare == "" && !c.killed && r.workload.vacant(c.cgroup) {
		r.spare = c.cgroup
	} else if !r.workload.remove(c.cgroup) {
		return false
	}
	c.cgroup = ""
	return true
}

// kill ends a child and whatever it started, and waits until they have gone.
func (r *Runner) kill(c *child) {
	r.mu.Lock()
	c.killed = true
	name := c.cgroup
	r.mu.Unlock()
	if name != "" {
		r.workload.kill(name)
	}
}

func (r *Runner) reapOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status syscall.WaitStatus
	pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
	if c, ok := r.waiting[pid]; ok {
		c.code = status.ExitStatus()
		if status.Signaled() {
			c.code = 128 + int(status.Signal())
		}
		close(c.exited)
		delete(r.waiting, pid)
		r.lingering = append(r.lingering, c)
	}
	return pid > 0
}

// launch is a process about to start.
type launch struct {
	path     string
	argv     []string
	dir      string
	env      []string
	stdio    [3]uintptr
	terminal bool
	root     bool
}

// fork starts a process in a new session and cgroup. A bare syscall.Errno is
// the failure of the fork or the exec.
func (r *Runner) fork(l launch) (*child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &child{exited: make(chan struct{})}
	cgroup, err := r.houseLocked(c)
	if err != nil {
		r.workload.remove(c.cgroup)
		return nil, err
	}
	defer syscall.Close(cgroup)
	user := &syscall.Credential{Uid: guest.UID, Gid: guest.UID, NoSetGroups: true}
	if l.root {
		user.Uid, user.Gid = 0, 0
	}
	defer keepPunctual()()
	pid, err := r.workload.legacy.forkExec(l.path, l.argv, &syscall.ProcAttr{
		Dir:   l.dir,
		Env:   l.env,
		Files: l.stdio[:],
		Sys: &syscall.SysProcAttr{
			Credential:  user,
			Setsid:      true,
			Setctty:     l.terminal,
			UseCgroupFD: true,
			CgroupFD:    cgroup,
		},
	})
	if err != nil {
		r.workload.remove(c.cgroup)
		return nil, err
	}
	r.waiting[pid] = c
	return c, nil
}

// houseLocked gives a child an empty cgroup, and opens it.
func (r *Runner) houseLocked(c *child) (int, error) {
	if c.cgroup, r.spare = r.spare, ""; c.cgroup != "" {
		// The machine's root may have removed it.
		if dir, err := r.workload.open(c.cgroup); err == nil {
			return dir, nil
		}
	}
	r.serial++
	c.cgroup = strconv.Itoa(r.serial)
	return r.workload.create(c.cgroup)
}
