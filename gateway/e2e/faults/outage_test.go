package faults

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func run(t *testing.T, api *client.Client, id, command string) string {
	t.Helper()
	data := expect.OK(insist(t.Context(), func(ctx context.Context) (rig.ExecData, error) {
		return api.Exec(ctx, id, rig.ExecArgs{Command: command})
	})).In(t)
	if data.ExitCode != 0 || data.Stdout == nil {
		t.Fatalf("%s: %+v", command, data)
	}
	return strings.TrimSpace(*data.Stdout)
}

func TestTwoMinutesWithoutRedis(t *testing.T) {
	t.Parallel()
	// The sleeper is parked near the outage's end, and would be closed long after it.
	const outage, idleS, clockSlack = 2 * time.Minute, 100, 2
	f := newFleet(t)
	waking, _ := f.workspace(t, schema.SettingsChange{})
	sleeping, _ := f.workspace(t, schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: idleS}})
	awake, sleeper := expect.OK(openAs(t.Context(), waking)).In(t), expect.OK(openAs(t.Context(), sleeping)).In(t)
	run(t, waking, awake.ID, "echo kept >/dev/shm/memory")
	run(t, sleeping, sleeper.ID, "true")

	f.redis.kill()
	over := time.After(outage)
	if _, err := waking.Exec(t.Context(), awake.ID, rig.ExecArgs{Command: "echo unlogged >>/dev/shm/memory"}); !rig.HasCode(err, rig.Unavailable) {
		t.Errorf("an action without Redis got %v, want unavailable", err)
	}
	<-over
	// A gateway that sweeps before any host has been heard must not fail them.
	for _, h := range f.hosts {
		h.out.cut()
	}
	f.redis.start(t)
	time.Sleep(3 * link.ReportInterval)
	for _, h := range f.hosts {
		h.out.heal()
	}

	expect.Eventually(t, "the sleeper is parked", func() bool {
		return expect.OK(insist(t.Context(), func(ctx context.Context) (rig.Rig, error) { return sleeping.Rig(ctx, sleeper.ID) })).In(t).Phase != rig.Ready
	})
	before := time.Now().Unix()
	clock := expect.OK(strconv.ParseInt(run(t, sleeping, sleeper.ID, "echo $EPOCHSECONDS"), 10, 64)).In(t)
	if after := time.Now().Unix(); clock < before-clockSlack || clock > after+clockSlack {
		t.Errorf("the woken rig's clock reads %d, want %d to %d", clock, before, after)
	}
	if memory := run(t, waking, awake.ID, "cat /dev/shm/memory"); memory != "kept" {
		t.Errorf("the rig holds %q, want what it had before the outage", memory)
	}
}
