package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/shim/rig"
)

const (
	forkRounds  = 5
	floorRounds = 3
	manyForks   = 10
	// forkUse leaves work in a machine's memory and on its disk, and forkCheck finds it there.
	forkUse   = fixedBuild + `; cd; head -c 32M /dev/urandom >/dev/shm/data; ` + noteData
	forkCheck = `build/main && ` + checkData
	noteData  = `cksum /dev/shm/data >sum; sync`
	checkData = `cksum /dev/shm/data | cmp - sum && echo same`
)

// benchFork times forks of a used terminal through the gateway, until the
// children's agents answer, and weighs idle children.
func benchFork(ctx context.Context, b *bench) error {
	return b.withUp(ctx, emulatedNoPool, func(up *stack.Up) error {
		parent, err := up.Agent.Open(ctx, terminalRequest, openWaitS)
		if err != nil {
			return err
		}
		f := forker{up: up, parent: parent.ID}
		if err := shell(ctx, up.Agent, parent.ID, forkUse, "built\n"); err != nil {
			return err
		}
		peer, err := b.startPlainQEMU(ctx, f)
		if err != nil {
			return err
		}
		defer peer.close()
		times, err := medians(forkRounds, f.trial(ctx, 1), peer.saveAndRestore(ctx, 1), f.trial(ctx, manyForks))
		if err != nil {
			return err
		}
		floor, err := medians(floorRounds, peer.saveAndRestore(ctx, manyForks))
		if err != nil {
			return err
		}
		b.within("Fork a used terminal", times[0], "QEMU's own save and restore", times[1], target{atMost: 0.5})
		b.within("Fork it into ten", times[2], "into one", times[0], target{atMost: 3})
		b.within("Fork it into ten", times[2], "QEMU's own save and ten restores", floor[0], target{})
		return f.weigh(ctx, b)
	})
}

type forker struct {
	up     *stack.Up
	parent string
}

func (f forker) trial(ctx context.Context, count int) trial {
	return whenQuiet(ctx, func(int) (time.Duration, error) {
		start := time.Now()
		children, err := f.up.Agent.Fork(ctx, f.parent, count)
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		return took, f.finish(ctx, children, count)
	})
}

// finish checks the children and closes them.
func (f forker) finish(ctx context.Context, children []rig.Rig, count int) error {
	if len(children) != count {
		return fmt.Errorf("got %d children, want %d", len(children), count)
	}
	err := shell(ctx, f.up.Agent, children[count-1].ID, forkCheck, "same\n")
	for _, child := range children {
		_, closeErr := f.up.Agent.Close(ctx, child.ID)
		err = errors.Join(err, closeErr)
	}
	return err
}

func hypervisors(daemon *stack.Daemon) ([]stack.Process, error) {
	processes, err := daemon.Descendants()
	return slices.DeleteFunc(processes, func(p stack.Process) bool { return !strings.HasPrefix(p.Name, "qemu-system") }), err
}

// weigh reports the largest private memory among idle children, their QEMUs' own included.
func (f forker) weigh(ctx context.Context, b *bench) error {
	before, err := hypervisors(f.up.Daemon)
	if err != nil {
		return err
	}
	children, err := f.up.Agent.Fork(ctx, f.parent, manyForks)
	if err != nil {
		return err
	}
	time.Sleep(freePageDelay)
	after, err := hypervisors(f.up.Daemon)
	if err != nil {
		return err
	}
	var private []uint64
	for _, process := range slices.DeleteFunc(after, func(p stack.Process) bool { return slices.Contains(before, p) }) {
		proc, err := procfs.NewProc(process.PID)
		if err != nil {
			return err
		}
		usage, err := proc.ProcSMapsRollup()
		if err != nil {
			return err
		}
		private = append(private, usage.PrivateClean+usage.PrivateDirty)
	}
	if len(private) != manyForks {
		return fmt.Errorf("found %d new machines, want %d", len(private), manyForks)
	}
	most, configured := float64(slices.Max(private))/(1<<20), terminalModel.Defaults().Size.MemoryMB
	b.row("Idle child, private memory", fmt.Sprintf("%.0f MB", most), fmt.Sprintf("configured: %d MB", configured),
		float64(configured)/most, "smaller", target{atLeast: 10})
	return f.finish(ctx, children, manyForks)
}
