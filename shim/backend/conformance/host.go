package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

// descendants lists the processes under pid, parents first.
func descendants(t *testing.T, pid int) []procfs.ProcStat {
	all, err := procfs.AllProcs()
	check(t, err)
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	if len(found) == 0 {
		t.Fatal("the machines have no processes")
	}
	return found
}

func processorTicks(t *testing.T) (ticks int) {
	for _, stat := range descendants(t, os.Getpid()) {
		ticks += int(stat.UTime + stat.STime)
	}
	return ticks
}

// footprint is what a process's machines hold on the host.
type footprint struct {
	processes []procfs.ProcStat
	// cgroups are paths within a hierarchy.
	cgroups []string
}

func footprintOf(t *testing.T, owner int) footprint {
	f := footprint{processes: descendants(t, owner)}
	inherited := cgroupsOf(owner)
	for _, stat := range f.processes {
		for _, path := range cgroupsOf(stat.PID) {
			if !slices.Contains(inherited, path) && !slices.Contains(f.cgroups, path) {
				f.cgroups = append(f.cgroups, path)
			}
		}
	}
	return f
}

// cgroupsOf gives nothing for a process that has ended.
func cgroupsOf(pid int) (paths []string) {
	if process, err := procfs.NewProc(pid); err == nil {
		cgroups, _ := process.Cgroups()
		for _, cgroup := range cgroups {
			paths = append(paths, cgroup.Path)
		}
	}
	return paths
}

// running leaves out an orphan that has only to be reaped.
func (f footprint) running() (names []string) {
	for _, was := range f.processes {
		process, err := procfs.NewProc(was.PID)
		if err != nil {
			continue
		}
		if now, err := process.Stat(); err == nil && now.Starttime == was.Starttime && (now.State != "Z" || now.NumThreads > 1) {
			names = append(names, fmt.Sprintf("process %d (%s)", now.PID, now.Comm))
		}
	}
	return names
}

// remains lists the processes, cgroups, files and loop devices that still exist.
func (f footprint) remains(runDir string) []string {
	left := append(f.running(), glob(runDir+"/*")...)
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

func openDescriptors(t *testing.T) (descriptors []string) {
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	for _, entry := range entries {
		// The listing's own descriptor has gone by now.
		if target, err := os.Readlink("/proc/self/fd/" + entry.Name()); err == nil {
			descriptors = append(descriptors, entry.Name()+" "+target)
		}
	}
	return descriptors
}

func mountTable(t *testing.T) string {
	table, err := os.ReadFile("/proc/self/mountinfo")
	check(t, err)
	return string(table)
}
