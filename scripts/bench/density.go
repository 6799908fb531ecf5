package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/shim/pace"
)

const (
	densityBudget = 12 * humanize.GiByte
	densityTarget = 150
	// densityMargin is the room that is left for rigs to grow in as they answer again.
	densityMargin = densityBudget / 25
	// densityWindow is also long enough for a shim to evict, if it finds its budget passed.
	densityWindow = 20 * time.Second
)

// benchDensity fills the default budget with terminals that have each run a
// command. It counts the gateway, the shim and Redis too, which the budget does
// not, and so stops before a rig would be evicted. If one is, the run fails.
func benchDensity(ctx context.Context, b *bench) error {
	if err := needMemory(densityBudget); err != nil {
		return err
	}
	flags := append([]string{"--memory-overcommit=100", fmt.Sprintf("--memory-budget=%d", densityBudget/humanize.MiByte)}, emulatedNoPool...)
	return b.withUp(ctx, flags, func(up *stack.Up) error {
		ids, err := fillBudget(ctx, up)
		if err != nil {
			return err
		}
		busy, err := coresUsed(ctx, up.Daemon, densityWindow)
		if err != nil {
			return err
		}
		if err := onEveryCore(ctx, len(ids), func(ctx context.Context, i int) error {
			return shell(ctx, up.Agent, ids[i], firstCommand, firstOutput)
		}); err != nil {
			return err
		}
		used, err := proportionalSet(up.Daemon)
		if err != nil {
			return err
		}
		if used > densityBudget {
			return fmt.Errorf("%d terminals grew to %d MB, which is past the budget", len(ids), used/humanize.MiByte)
		}
		b.row(fmt.Sprintf("Idle terminals in %d GB, each still answering", densityBudget/humanize.GiByte), fmt.Sprint(len(ids)),
			fmt.Sprintf("wanted: %d", densityTarget), float64(len(ids))/densityTarget, "as many", target{atLeast: 1})
		b.alone("Their memory, with the daemons'", fmt.Sprintf("%d MB, or %d MB each", used/humanize.MiByte, used/humanize.MiByte/uint64(len(ids))))
		b.alone("Their CPU while idle and not parked, likewise", fmt.Sprintf("%.0f%% of a core, or %.2f%% each", 100*busy, 100*busy/float64(len(ids))))
		return nil
	})
}

// coresUsed gives what a daemon and its descendants keep busy over a window.
func coresUsed(ctx context.Context, daemon *stack.Daemon, window time.Duration) (float64, error) {
	seconds := func(proc procfs.Proc) (float64, error) {
		stat, err := proc.Stat()
		return stat.CPUTime(), err
	}
	before, beforeErr := sumOver(daemon, seconds)
	err := pace.Sleep(ctx, window)
	after, afterErr := sumOver(daemon, seconds)
	return (after - before) / window.Seconds(), errors.Join(beforeErr, err, afterErr)
}

// fillBudget opens terminals in shrinking batches, until one more would not fit.
func fillBudget(ctx context.Context, up *stack.Up) (ids []string, err error) {
	for batch := 1; batch > 0; {
		opened := make([]string, batch)
		if err := onEveryCore(ctx, batch, func(ctx context.Context, i int) error {
			terminal, err := up.Agent.Open(ctx, terminalRequest, openWaitS)
			if opened[i] = terminal.ID; err != nil {
				return err
			}
			return shell(ctx, up.Agent, terminal.ID, firstCommand, firstOutput)
		}); err != nil {
			return nil, err
		}
		ids = append(ids, opened...)
		used, err := proportionalSet(up.Daemon)
		if err != nil {
			return nil, err
		}
		fit := (densityBudget - densityMargin - int(used)) / (int(used) / len(ids))
		batch = (fit + 1) / 2
	}
	return ids, nil
}

func onEveryCore(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

func needMemory(bytes uint64) error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	memory, err := proc.Meminfo()
	if err == nil && *memory.MemAvailableBytes < bytes {
		err = fmt.Errorf("this suite needs %s of free memory, and the host has %s", humanize.IBytes(bytes), humanize.IBytes(*memory.MemAvailableBytes))
	}
	return err
}
