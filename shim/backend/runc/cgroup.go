//go:build linux

package runc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/dirlock"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// cgroupParent holds the machines of every shim on the host.
	cgroupParent = "rigs"
	// maxCgroups bounds those that a guest makes, which cost the host memory.
	maxCgroups = 1024
	freezePoll = time.Millisecond
)

// hierarchies are the host's cgroup trees.
type hierarchies struct {
	// unified is where cgroup2 is mounted. Its freezer, unlike the older one,
	// lets a frozen process be killed.
	unified string
	// hybrid says that the controllers are in version 1 trees.
	hybrid bool
}

func findHierarchies() (hierarchies, error) {
	for _, h := range []hierarchies{{unified: cgroupMount}, {unified: cgroupMount + "/unified", hybrid: true}} {
		var stat unix.Statfs_t
		if unix.Statfs(h.unified, &stat) != nil || stat.Type != unix.CGROUP2_SUPER_MAGIC {
			continue
		}
		if err := os.MkdirAll(h.parent(), 0o755); err != nil {
			return h, err
		}
		if _, err := os.Stat(h.parent() + "/cgroup.kill"); err != nil {
			return h, errors.New("the kernel cannot kill a cgroup; use Linux 5.14 or later")
		}
		return h, nil
	}
	return hierarchies{}, errors.New("cgroup2 is not mounted; boot with systemd.unified_cgroup_hierarchy=1")
}

func (h hierarchies) parent() string { return filepath.Join(h.unified, cgroupParent) }

// cgroup is one machine's place in every hierarchy. runc sets its limits, in
// files that stay the host's.
type cgroup struct {
	hierarchies
	name string
	// claim is a lock that tells a sweep that the owner lives.
	claim *os.File
}

func (c *cgroup) dir() string { return filepath.Join(c.parent(), c.name) }

func (c *cgroup) legacyDir(controller string) string {
	return filepath.Join(cgroupMount, controller, cgroupParent, c.name)
}

func (h hierarchies) create() (*cgroup, error) {
	// No sweep may come between making the cgroup and claiming it.
	parent, err := dirlock.Lock(h.parent(), unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	c := &cgroup{hierarchies: h, name: strings.ToLower(rand.Text())}
	if err := os.Mkdir(c.dir(), 0o755); err != nil {
		return nil, err
	}
	if c.claim, err = dirlock.Lock(c.dir(), unix.LOCK_EX); err == nil {
		err = c.delegate()
	}
	if err != nil {
		return nil, errors.Join(err, c.remove())
	}
	return c, nil
}

// delegate lets the agent divide the machine's share among its commands.
func (c *cgroup) delegate() error {
	err := errors.Join(
		c.set("cgroup.max.descendants", strconv.Itoa(maxCgroups)),
		handOver(c.dir(), ".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"))
	if !c.hybrid {
		return err
	}
	// Version 1 cannot cap the number of cgroups, so the guest may make none.
	for controller, limit := range guest.LegacyLimits {
		top := c.legacyDir(controller)
		for slot := range guest.CommandSlots {
			dir := filepath.Join(top, guest.LegacySlot(controller, slot))
			err = errors.Join(err, os.MkdirAll(dir, 0o755), handOver(dir, "tasks", limit))
		}
		err = errors.Join(err, handOver(top, "tasks", guest.Workload+"/"+limit))
	}
	return err
}

func handOver(dir string, names ...string) error {
	for _, name := range names {
		if err := os.Chown(filepath.Join(dir, name), rootID, rootID); err != nil {
			return err
		}
	}
	return nil
}

func (c *cgroup) set(name, value string) error {
	return os.WriteFile(filepath.Join(c.dir(), name), []byte(value), 0)
}

// freeze returns once every process has stopped.
func (c *cgroup) freeze(ctx context.Context) error {
	if err := c.set("cgroup.freeze", "1"); err != nil {
		return fmt.Errorf("freeze: %w", err)
	}
	for {
		events, err := os.ReadFile(c.dir() + "/cgroup.events")
		if err != nil || bytes.Contains(events, []byte("frozen 1")) {
			return err
		}
		if err := pace.Sleep(ctx, freezePoll); err != nil {
			return errors.Join(err, c.thaw())
		}
	}
}

func (c *cgroup) thaw() error {
	if err := c.set("cgroup.freeze", "0"); err != nil {
		return fmt.Errorf("thaw: %w", err)
	}
	return nil
}

// memory leaves out the idle file pages, which the host takes back at will.
func (c *cgroup) memory() (uint64, error) {
	dir, usageFile, idleKey := c.dir(), "memory.current", "\ninactive_file "
	if c.hybrid {
		dir, usageFile, idleKey = c.legacyDir("memory"), "memory.usage_in_bytes", "\ntotal_inactive_file "
	}
	usage, usageErr := os.ReadFile(filepath.Join(dir, usageFile))
	stat, statErr := os.ReadFile(filepath.Join(dir, "memory.stat"))
	_, rest, _ := strings.Cut(string(stat), idleKey)
	var used, idle uint64
	_, err := fmt.Sscan(string(usage)+rest, &used, &idle)
	if err := cmp.Or(usageErr, statErr, err); err != nil {
		return 0, fmt.Errorf("read memory use: %w", err)
	}
	return used - min(idle, used), nil
}

// remove deletes a cgroup whose processes have ended. The unified one goes
// last, since that is where a sweep looks.
func (c *cgroup) remove() error {
	defer c.claim.Close()
	var dirs []string
	if c.hybrid {
		dirs, _ = filepath.Glob(c.legacyDir("*")) // the pattern is well formed
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == c.dir() })
	}
	for _, dir := range append(dirs, c.dir()) {
		if err := removeCgroup(unix.AT_FDCWD, dir); err != nil {
			return fmt.Errorf("remove cgroup %s: %w", dir, err)
		}
	}
	return nil
}

// removeCgroup descends by descriptor, as a guest's paths can be too long to name.
func removeCgroup(parent int, name string) error {
	err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	entries, err := dir.ReadDir(0)
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = removeCgroup(fd, entry.Name())
		}
	}
	if err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}

// sweep removes the cgroups of owners that have died.
func (h hierarchies) sweep() error {
	parent, err := dirlock.Lock(h.parent(), unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer parent.Close()
	entries, err := parent.ReadDir(0)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		c := &cgroup{hierarchies: h, name: entry.Name()}
		if c.claim, _ = dirlock.Lock(c.dir(), unix.LOCK_EX|unix.LOCK_NB); c.claim != nil {
			// One whose processes are still dying waits for the next sweep.
			_ = errors.Join(c.set("cgroup.kill", "1"), c.remove())
		}
	}
	return err
}
