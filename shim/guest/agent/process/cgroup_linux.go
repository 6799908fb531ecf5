package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// agentReserve is the memory that commands leave for the agent and the kernel.
	agentReserve = 32 << 20
	// killWait bounds the wait for killed processes, which can be stuck in the kernel.
	killWait = 10 * time.Second
)

// workload is the cgroup that holds one cgroup for each command.
type workload struct {
	dir   int
	tasks string
	// legacy holds the limits instead, on a host with version 1 controllers.
	legacy *legacyCgroups
}

func newWorkload() (workload, error) {
	total, available, err := memory()
	if err != nil {
		return workload{}, err
	}
	tasks, room := guest.CommandTasks(total>>20), max(available-agentReserve, available/2)
	legacy, err := openLegacyCgroups(room, tasks)
	if err != nil {
		return workload{}, err
	}
	root, err := unix.Open(cgroupRoot, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return workload{}, fmt.Errorf("open %s: %w", cgroupRoot, err)
	}
	defer unix.Close(root)
	for _, name := range []string{"agent", "workload"} {
		if err := unix.Mkdirat(root, name, 0o755); err != nil {
			return workload{}, fmt.Errorf("make cgroup %s: %w", name, err)
		}
	}
	settings := [][2]string{
		// A container's top cgroup can hand out controllers only once it is empty.
		{"agent/cgroup.procs", "0"},
		{"cgroup.subtree_control", "+cpu +memory +pids"},
		{"workload/memory.max", strconv.Itoa(room)},
		{"workload/pids.max", strconv.Itoa(2 * tasks)},
		// Commands share the CPU equally, however many processes each has.
		{"workload/cgroup.subtree_control", "+cpu +pids"},
	}
	if legacy != nil {
		settings = nil
	}
	for _, setting := range settings {
		if err := writeAt(root, setting[0], setting[1]); err != nil {
			return workload{}, err
		}
	}
	if legacy == nil {
		if err := guardMemory(room); err != nil {
			return workload{}, err
		}
	}
	dir, err := unix.Openat(root, "workload", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return workload{}, fmt.Errorf("open workload cgroup: %w", err)
	}
	return workload{dir: dir, tasks: strconv.Itoa(tasks), legacy: legacy}, nil
}

func memory() (total, available int, err error) {
	if limit, ok := containerMemory(); ok {
		return limit, limit, nil
	}
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, 0, err
	}
	var free int
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB\nMemFree: %d kB\nMemAvailable: %d kB", &total, &free, &available); err != nil {
		return 0, 0, fmt.Errorf("parse /proc/meminfo: %w", err)
	}
	return total << 10, available << 10, nil
}

func writeAt(dir int, name, value string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		_ = unix.Close(fd)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// create makes a command's cgroup and opens it.
func (w workload) create(name string) (int, error) {
	if err := unix.Mkdirat(w.dir, name, 0o755); err != nil {
		return 0, fmt.Errorf("make cgroup: %w", err)
	}
	if w.legacy == nil {
		if err := writeAt(w.dir, name+"/pids.max", w.tasks); err != nil {
			return 0, err
		}
	}
	return w.open(name)
}

func (w workload) open(name string) (int, error) {
	return unix.Openat(w.dir, name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}

func (w workload) openEvents(name string) (int, error) {
	return unix.Openat(w.dir, name+"/cgroup.events", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// vacant reports whether a cgroup is as it was made: it holds no process and no
// cgroup, and is not frozen.
func (w workload) vacant(name string) bool {
	const linksOfALeaf = 2
	var stat unix.Stat_t
	if unix.Fstatat(w.dir, name, &stat, 0) != nil || stat.Nlink != linksOfALeaf {
		return false
	}
	events, err := w.openEvents(name)
	if err != nil {
		return false
	}
	defer unix.Close(events)
	state := make([]byte, 64)
	n, err := unix.Read(events, state)
	return err == nil && bytes.HasPrefix(state[:n], []byte("populated 0\nfrozen 0"))
}

// remove reports whether the cgroup is gone, which it is not while in use.
func (w workload) remove(name string) bool {
	return !errors.Is(unix.Unlinkat(w.dir, name, unix.AT_REMOVEDIR), unix.EBUSY)
}

// kill ends every process in a cgroup and waits until they have gone. A cgroup
// that cannot be opened was removed, and so was empty.
func (w workload) kill(name string) {
	events, err := w.openEvents(name)
	if err != nil {
		return
	}
	defer unix.Close(events)
	if writeAt(w.dir, name+"/cgroup.kill", "1") != nil {
		return
	}
	state := make([]byte, 64)
	for deadline := time.Now().Add(killWait); time.Now().Before(deadline); {
		n, err := unix.Pread(events, state, 0)
		if err != nil || bytes.Contains(state[:n], []byte("populated 0")) {
			return
		}
		// Removing the cgroup does not wake a poll, so look again soon.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLPRI}}, 20)
	}
}
