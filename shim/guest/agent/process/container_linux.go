package process

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
)

// The main thread stands for the whole agent in a memory cgroup, so it must
// never be the one that forks a command.
func init() { runtime.LockOSThread() }

// WithholdAdmin keeps CAP_SYS_ADMIN from every command, even under sudo. Lacking
// a capability that the agent has also keeps them from tracing it.
func WithholdAdmin() error {
	if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, unix.CAP_SYS_ADMIN, 0); errno != 0 {
		return fmt.Errorf("drop CAP_SYS_ADMIN: %w", errno)
	}
	return nil
}

func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// containerMemory gives a container's limit, as /proc/meminfo tells of the host.
func containerMemory() (limit int, ok bool) {
	for _, path := range []string{cgroupRoot + "/memory.max", guest.LegacyCgroups + "/memory/memory.limit_in_bytes"} {
		if limit, err := readNumber(path); err == nil {
			return limit, true
		}
	}
	return 0, false
}

// legacyCgroups limits commands through version 1 controllers. A process cannot
// be started in one of those, but it inherits them from the thread that forks it.
type legacyCgroups struct{ dir int }

// openLegacyCgroups gives nil on a machine that has none.
func openLegacyCgroups(memoryBytes, tasks int) (*legacyCgroups, error) {
	dir, err := unix.Open(guest.LegacyCgroups, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", guest.LegacyCgroups, err)
	}
	limit := func(controller, cgroup string, value int) error {
		return writeAt(dir, controller+"/"+cgroup+"/"+guest.LegacyLimits[controller], strconv.Itoa(value))
	}
	err = errors.Join(limit("memory", guest.Workload, memoryBytes), limit("pids", guest.Workload, 2*tasks))
	for slot := range guest.CommandSlots {
		err = errors.Join(err, limit("pids", guest.LegacySlot("pids", slot), tasks))
	}
	return &legacyCgroups{dir: dir}, err
}

// forkExec is syscall.ForkExec, from the emptiest slot if there are any.
func (l *legacyCgroups) forkExec(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	if l == nil {
		return syscall.ForkExec(path, argv, attr)
	}
	slot := emptiestSlot()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for controller := range guest.LegacyLimits {
		const thisThread = "0"
		if err := writeAt(l.dir, controller+"/"+guest.LegacySlot(controller, slot)+"/tasks", thisThread); err != nil {
			return 0, err
		}
		// Only the guest's root could make this fail, and at its own cost.
		defer func() { _ = writeAt(l.dir, controller+"/tasks", thisThread) }()
	}
	return syscall.ForkExec(path, argv, attr)
}

func emptiestSlot() (emptiest int) {
	fewest := math.MaxInt
	for slot := 0; slot < guest.CommandSlots && fewest > 0; slot++ {
		tasks, err := readNumber(guest.LegacyCgroups + "/pids/" + guest.LegacySlot("pids", slot) + "/pids.current")
		if err == nil && tasks < fewest {
			emptiest, fewest = slot, tasks
		}
	}
	return emptiest
}
