package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/rig"
)

var archiving = []string{"--archive=s3://" + buckettest.Name + "/fleet"}

// convoy is a fleet in which each host hands its rigs to the next.
type convoy struct {
	*stack.Fleet
	// shims are all that have joined. Only the last is not draining.
	shims []*stack.Daemon
}

// benchMove times a move between two shims on this machine, from when the first
// hears that it must drain until a command has run on the second.
func benchMove(ctx context.Context, b *bench) error {
	return b.withConvoy(ctx, func(c *convoy) error {
		for _, megabytes := range heldMegabytes {
			h, err := openHolder(ctx, c.Admin, megabytes)
			if err != nil {
				return err
			}
			times, err := medians(savedRounds, func(int) (time.Duration, error) { return c.move(ctx, h) })
			if err := errors.Join(err, h.finish(ctx)); err != nil {
				return err
			}
			b.alone(fmt.Sprintf("Move %s, and run a command", h), millis(times[0]))
		}
		return nil
	})
}

func (b *bench) withConvoy(ctx context.Context, work func(*convoy) error) error {
	dir, err := os.MkdirTemp(b.scratch, "convoy")
	if err != nil {
		return err
	}
	s3, stop, err := buckettest.Serve(ctx, dir)
	if err != nil {
		return err
	}
	defer stop()
	c := &convoy{}
	if c.Fleet, err = b.binaries.Hostless(ctx, dir); err != nil {
		return err
	}
	if err = c.Reconfigure(ctx, s3.Env(), archiving); err == nil {
		err = c.addShim(ctx)
	}
	if err == nil {
		err = work(c)
	}
	for _, shim := range c.shims {
		err = errors.Join(err, shim.Stop())
	}
	return errors.Join(err, c.Stop())
}

func shimName(index int) string { return fmt.Sprint("shim-", index) }

func (c *convoy) addShim(ctx context.Context) error {
	shim, err := c.AddShim(ctx, shimName(len(c.shims)), slices.Concat(emulatedNoPool, archiving)...)
	if err == nil {
		c.shims = append(c.shims, shim)
	}
	return err
}

func (c *convoy) move(ctx context.Context, h holder) (time.Duration, error) {
	from := len(c.shims) - 1
	if err := errors.Join(c.addShim(ctx), quiet(ctx)); err != nil {
		return 0, err
	}
	if _, err := c.Operator.DrainHost(ctx, shimName(from), schema.DrainRequest{}); err != nil {
		return 0, err
	}
	log := &c.shims[from].Stderr
	err := until(ctx, func() error {
		if !strings.Contains(log.String(), "draining") {
			return errors.New("its host has not begun to drain")
		}
		return nil
	}, savedPoll)
	start := time.Now()
	if err := errors.Join(err, h.await(ctx, func(now rig.Rig) bool { return now.Host == shimName(from+1) })); err != nil {
		return 0, fmt.Errorf("move the rig: %w\n%s", err, log)
	}
	err = h.answer(ctx)
	return time.Since(start), err
}
