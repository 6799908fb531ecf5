package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

// trial runs once, and gives the time that counts.
type trial func(round int) (time.Duration, error)

// timed makes a trial of work that counts whole.
func timed(work func(round int) error) trial {
	return func(round int) (time.Duration, error) {
		start := time.Now()
		err := work(round)
		return time.Since(start), err
	}
}

// medians runs the trials in turn, round after round, so that a busy moment on
// the host falls on all alike. An extra first round is not counted.
func medians(rounds int, trials ...trial) ([]time.Duration, error) {
	times := make([][]time.Duration, len(trials))
	for round := range rounds + 1 {
		for i, run := range trials {
			took, err := run(round)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	middles := make([]time.Duration, len(trials))
	for i := range times {
		middles[i] = slices.Sorted(slices.Values(times[i][1:]))[rounds/2]
	}
	return middles, nil
}

// quiet waits until the host's processors have been nearly idle for a while, as
// they are once the pool has refilled.
func quiet(ctx context.Context) error {
	const window, busySeconds, patience = 400 * time.Millisecond, 0.08, 12
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	last := 0.0
	for range patience {
		stat, err := proc.Stat()
		if err != nil {
			return err
		}
		busy := stat.CPUTotal.User + stat.CPUTotal.Nice + stat.CPUTotal.System
		if busy-last < busySeconds {
			return nil
		}
		last = busy
		select {
		case <-time.After(window):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	warnBusy()
	return nil
}

var warnBusy = sync.OnceFunc(func() {
	fmt.Println("\nThe host is busy with other work, so these figures do not count. Run the benchmark alone.")
})

// proportionalSet sums the proportional set size of a daemon and its descendants.
func proportionalSet(daemon *stack.Daemon) (uint64, error) {
	return sumOver(daemon, func(proc procfs.Proc) (uint64, error) {
		usage, err := proc.ProcSMapsRollup()
		return usage.Pss, err
	})
}

func sumOver[N uint64 | float64](daemon *stack.Daemon, measure func(procfs.Proc) (N, error)) (N, error) {
	processes, err := daemon.Descendants()
	if err != nil {
		return 0, err
	}
	var total N
	for _, process := range append(processes, stack.Process{PID: daemon.PID()}) {
		proc, err := procfs.NewProc(process.PID)
		if err != nil {
			return 0, err
		}
		amount, err := measure(proc)
		if err != nil {
			return 0, err
		}
		total += amount
	}
	return total, nil
}
