package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// idleS is the shortest idle window. A rig starts to hibernate after two.
const idleS = 1

// timeHibernation times a fork of parent as it goes to disk and comes back, and
// counts its processes meanwhile.
func (b *bench) timeHibernation(ctx context.Context, up *stack.Up, parent holder) error {
	before, err := hypervisors(up.Daemon)
	if err != nil {
		return err
	}
	h, err := forkDrowsy(ctx, up, parent)
	if err != nil {
		return err
	}
	held := 0
	sleep := func(int) (time.Duration, error) {
		if err := h.answer(ctx); err != nil {
			return 0, err
		}
		due := time.Now().Add(2 * idleS * time.Second)
		err := h.await(ctx, func(now rig.Rig) bool { return now.Detail == "hibernated" })
		took := time.Since(due)
		after, listErr := hypervisors(up.Daemon)
		held = max(held, len(after)-len(before))
		return took, errors.Join(err, listErr)
	}
	times, err := medians(savedRounds, sleep, timed(func(int) error { return h.answer(ctx) }))
	if err != nil {
		return err
	}
	b.alone(fmt.Sprintf("Hibernate %s", h), millis(times[0]))
	b.alone("Its processes while on disk", strconv.Itoa(held))
	b.alone("Wake it and run a command", millis(times[1]))
	return h.finish(ctx)
}

// forkDrowsy gives a copy that hibernates as soon as it may. No other rig will.
func forkDrowsy(ctx context.Context, up *stack.Up, h holder) (holder, error) {
	if _, err := up.Admin.ChangeSettings(ctx, schema.SettingsChange{Hibernate: new(true), IdleS: map[rig.Kind]int{rig.Terminal: idleS}}); err != nil {
		return h, err
	}
	children, err := h.api.Fork(ctx, h.id, 1)
	if err != nil {
		return h, err
	}
	h.id = children[0].ID
	_, err = up.Admin.ChangeSettings(ctx, schema.SettingsChange{Hibernate: new(false), IdleS: map[rig.Kind]int{}})
	return h, err
}

// await polls the rig's row until it is as wanted.
func (h holder) await(ctx context.Context, wanted func(rig.Rig) bool) error {
	return until(ctx, func() error {
		now, err := h.api.Rig(ctx, h.id)
		if err == nil && !wanted(now) {
			err = fmt.Errorf("the rig is still %s on %s: %s", now.Phase, now.Host, now.Detail)
		}
		return err
	}, savedPoll)
}
