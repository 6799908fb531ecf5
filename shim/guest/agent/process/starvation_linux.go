package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
)

const (
	// minCache is the least page cache in which programs still run.
	minCache = 8 << 20
	// starvedCheck spaces the checks while the limit is being hit, and gives a
	// killed process time to free its memory.
	starvedCheck = 500 * time.Millisecond

	workloadPath = cgroupRoot + "/" + guest.Workload
)

// guardMemory kills the largest process when commands leave no room for their
// own code. The kernel would instead evict and re-read that code for minutes,
// as each eviction counts as progress. It sleeps until the limit is hit.
func guardMemory(limit int) error {
	events, err := unix.Open(workloadPath+"/memory.events", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open memory.events: %w", err)
	}
	go func() {
		buf := make([]byte, 256)
		for strikes := 0; ; {
			if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(events), Events: unix.POLLPRI}}, -1); ready <= 0 {
				continue
			}
			_, _ = unix.Pread(events, buf, 0) // arms the next poll
			if strikes++; !starved(limit) {
				strikes = 0
			} else if strikes > 1 {
				killLargest()
				strikes = 0
			}
			time.Sleep(starvedCheck)
		}
	}()
	return nil
}

func starved(limit int) bool {
	pinned, _ := readNumber(workloadPath + "/memory.current")
	stat, err := os.ReadFile(workloadPath + "/memory.stat")
	for line := range strings.Lines(string(stat)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "active_file", "inactive_file", "slab_reclaimable":
			size, _ := strconv.Atoi(value)
			pinned -= size
		}
	}
	return err == nil && pinned > limit-minCache
}

// killLargest picks as the kernel would.
func killLargest() {
	entries, _ := os.ReadDir("/proc")
	victim, worst := 0, 0
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 {
			continue
		}
		if score, _ := readNumber("/proc/" + entry.Name() + "/oom_score"); score > worst {
			victim, worst = pid, score
		}
	}
	if victim != 0 {
		_ = unix.Kill(victim, unix.SIGKILL)
	}
}
