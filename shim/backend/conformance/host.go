package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// process is one of the host's. An orphan that has only to be reaped is none.
type process struct {
	pid, parent int
	name        string
	// started tells it from a later one with the same pid.
	started string
	spent   time.Duration
}

// family lists the processes under owner, then those that are detached and the
// ones under them. Parents come first.
func family(t *trial, owner int, detached []int) (found []process) {
	all := processes(t)
	var descend func(parent int)
	descend = func(parent int) {
		for _, p := range all {
			if p.parent == parent {
				found = append(found, p)
				descend(p.pid)
			}
		}
	}
	descend(owner)
	for _, p := range all {
		if slices.Contains(detached, p.pid) {
			found = append(found, p)
			descend(p.pid)
		}
	}
	return found
}

func (s *suite) processorTime(t *trial) (spent time.Duration) {
	for _, p := range footprintOf(t, os.Getpid(), s.detached).processes {
		spent += p.spent
	}
	return spent
}

// footprint is what a process's machines hold on the host.
type footprint struct {
	t         *trial
	processes []process
	// cgroups are paths within a hierarchy.
	cgroups []string
}

func footprintOf(t *trial, owner int, detached []int) footprint {
	f := footprint{t: t, processes: family(t, owner, detached)}
	if len(f.processes) == 0 {
		t.Fatalf("the machines have no processes")
	}
	inherited := cgroupsOf(owner)
	for _, p := range f.processes {
		for _, path := range cgroupsOf(p.pid) {
			if !slices.Contains(inherited, path) && !slices.Contains(f.cgroups, path) {
				f.cgroups = append(f.cgroups, path)
			}
		}
	}
	return f
}

func (f footprint) running() (names []string) {
	for _, now := range processes(f.t) {
		if slices.ContainsFunc(f.processes, func(was process) bool { return was.pid == now.pid && was.started == now.started }) {
			names = append(names, fmt.Sprintf("process %d (%s)", now.pid, now.name))
		}
	}
	return names
}

// remains lists the processes, cgroups, files and loop devices that still exist.
func (f footprint) remains(runDir string) []string {
	left := f.running()
	files, _ := os.ReadDir(runDir) // a folder that is gone holds nothing
	for _, file := range files {
		left = append(left, filepath.Join(runDir, file.Name()))
	}
	for _, path := range f.cgroups {
		left = slices.Concat(left, glob("/sys/fs/cgroup"+path), glob("/sys/fs/cgroup/*"+path))
	}
	for _, device := range glob("/sys/block/loop*/loop/backing_file") {
		if file, _ := os.ReadFile(device); strings.HasPrefix(string(file), runDir) {
			left = append(left, device)
		}
	}
	return left
}

func glob(pattern string) []string {
	paths, _ := filepath.Glob(pattern) // the patterns are well formed
	return paths
}
