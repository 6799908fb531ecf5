package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
)

const (
	savedRounds = 3
	savedPoll   = 5 * time.Millisecond
)

// heldMegabytes are how much random data a terminal holds: a usual amount, and ten times that.
var heldMegabytes = []int{32, 320}

// holder is a terminal with random data in its memory.
type holder struct {
	api       *client.Client
	id        string
	megabytes int
}

func openHolder(ctx context.Context, api *client.Client, megabytes int) (holder, error) {
	request := terminalRequest
	// /dev/shm takes under half of a machine's memory.
	request.MemoryMB = max(terminalModel.Defaults().Size.MemoryMB, 3*megabytes)
	opened, err := api.Open(ctx, request, openWaitS)
	if err != nil {
		return holder{}, err
	}
	fill := fmt.Sprintf("set -e; head -c %dM /dev/urandom >/dev/shm/data; %s", megabytes, noteData)
	return holder{api, opened.ID, megabytes}, shell(ctx, api, opened.ID, fill, "")
}

func (h holder) String() string { return fmt.Sprintf("a terminal that holds %d MB", h.megabytes) }

// answer runs a short command that finds the data.
func (h holder) answer(ctx context.Context) error {
	return shell(ctx, h.api, h.id, "stat -c %s /dev/shm/data", fmt.Sprintln(h.megabytes<<20))
}

// finish checks all the data, which is slow, and closes the rig.
func (h holder) finish(ctx context.Context) error {
	err := shell(ctx, h.api, h.id, checkData, "same\n")
	_, closeErr := h.api.Close(ctx, h.id)
	return errors.Join(err, closeErr)
}

// benchSaved times named snapshots and hibernation, on the host's own disk.
func benchSaved(ctx context.Context, b *bench) error {
	return b.withUp(ctx, emulatedNoPool, func(up *stack.Up) error {
		for _, megabytes := range heldMegabytes {
			h, err := openHolder(ctx, up.Agent, megabytes)
			if err == nil {
				err = b.timeSnapshots(ctx, h)
			}
			if err == nil {
				err = b.timeHibernation(ctx, up, h)
			}
			if err == nil {
				err = h.finish(ctx)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bench) timeSnapshots(ctx context.Context, h holder) error {
	var saved schema.Snapshot
	save := timed(func(int) (err error) {
		saved, err = h.api.TakeSnapshot(ctx, h.id, schema.SnapshotRequest{Name: "bench"})
		return err
	})
	open := func(round int) (time.Duration, error) {
		start := time.Now()
		opened, err := h.api.Open(ctx, schema.OpenRequest{Snapshot: saved.Name}, openWaitS)
		if err != nil {
			return 0, err
		}
		twin := holder{h.api, opened.ID, h.megabytes}
		err = twin.answer(ctx)
		took := time.Since(start)
		if round == savedRounds {
			return took, errors.Join(err, twin.finish(ctx), h.api.DeleteSnapshot(ctx, saved.ID))
		}
		_, closeErr := h.api.Close(ctx, twin.id)
		return took, errors.Join(err, closeErr, h.api.DeleteSnapshot(ctx, saved.ID))
	}
	times, err := medians(savedRounds, whenQuiet(ctx, save), whenQuiet(ctx, open))
	if err == nil {
		b.alone(fmt.Sprintf("Save a snapshot of %s", h), millis(times[0]))
		b.alone("Open it and run a command", millis(times[1]))
	}
	return err
}
