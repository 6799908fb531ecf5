package x11

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rigs/rigs/shim/guest"
)

const workloadCgroup = "/sys/fs/cgroup/" + guest.Workload

// workloadUsage gives the processor time that the user's programs have had.
func workloadUsage() (usage time.Duration) {
	stat, _ := os.ReadFile(workloadCgroup + "/cpu.stat")
	_, _ = fmt.Sscanf(string(stat), "usage_usec %d", &usage)
	return usage * time.Microsecond
}

// workloadWaits reports whether one of those programs has work that it has not
// done, as on a busy host or a slow disk.
func workloadWaits() bool {
	lists, _ := filepath.Glob(workloadCgroup + "/*/cgroup.procs")
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		for pid := range bytes.FieldsSeq(pids) {
			stat, _ := os.ReadFile("/proc/" + string(pid) + "/stat")
			if state := stat[bytes.LastIndexByte(stat, ')')+1:]; bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
				return true
			}
		}
	}
	return false
}
