package faults

import (
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// lag starts a replica, lets it catch up, and then keeps all news from it.
func (x *trial) lag(t *testing.T) *redisServer {
	feed := newRelay(t, x.redis.address)
	ip, port, err := net.SplitHostPort(feed.address)
	assert.NilError(t, err)
	replica := x.addRedis(t, "replica")
	// As a flag, this would outlive its promotion and a restart.
	assert.NilError(t, replica.client.Do(t.Context(), "REPLICAOF", ip, port).Err())
	assert.NilError(t, x.redis.client.Set(t.Context(), "caught-up", 1, 0).Err())
	expect.Success(t, "the replica catches up", func() error { return replica.client.Get(t.Context(), "caught-up").Err() })
	feed.cut()
	// Redis would go on counting it for a minute, and a withdrawal waits for every replica.
	assert.NilError(t, x.redis.client.ClientKillByFilter(t.Context(), "TYPE", "replica").Err())
	return replica
}

// failOver loses one write of each kind, beside whatever the load wrote meanwhile.
func (x *trial) failOver(t *testing.T) {
	ctx := t.Context()
	held, closed := expect.OK(x.open()).In(t), expect.OK(x.open()).In(t)
	replica := x.lag(t)

	mark := expect.OK(x.act(held.ID)).In(t)
	allowlist := expect.OK(insist(ctx, func(ctx context.Context) (schema.EgressState, error) {
		return x.admin.SetEgress(ctx, held.ID, schema.Egress{Allow: []string{"*.kept.example"}, Deny: []string{"no.kept.example"}})
	})).In(t)
	assert.NilError(t, x.order(held.ID, "ada", take))
	expect.OK(x.act(closed.ID)).In(t)
	x.close(closed.ID)
	born := expect.OK(x.open()).In(t)
	expect.OK(x.act(born.ID)).In(t)
	stray := x.openStray(t)
	x.awaitWork(t)

	x.redis.kill()
	if rows := expect.OK(replica.client.Keys(ctx, "*"+born.ID).Result()).In(t); len(rows) > 0 {
		t.Fatalf("the replica did not lag, for it has %q", rows)
	}
	assert.NilError(t, replica.client.Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	x.redis = replica
	x.endpoint.redirect(replica.address)

	_, err := x.act(held.ID)
	if !rig.HasCode(err, rig.ControlHeld) || !rig.HasCode(x.order(held.ID, "bo", take), rig.ControlHeld) {
		t.Error("the failover undid a takeover")
	}
	expect.Eventually(t, "the rig that Redis cannot be given is parked", func() bool { return x.hosts[stray.Host].hasParked(t) })
	assert.NilError(t, x.order(held.ID, "ada", release))
	assert.NilError(t, x.send(ctx, held.ID, mark))
	expect.OK(x.act(held.ID)).In(t)
	expect.OK(x.act(born.ID)).In(t)
	now := expect.OK(insist(ctx, func(ctx context.Context) (schema.EgressState, error) { return x.admin.Egress(ctx, held.ID) })).In(t)
	if diff := cmp.Diff([][]string{allowlist.Allow, allowlist.Deny}, [][]string{now.Allow, now.Deny}); diff != "" {
		t.Errorf("the failover changed an allowlist (-before +after):\n%s", diff)
	}
	x.close(held.ID)
	x.close(born.ID)
	expect.Eventually(t, "the parked rig is reaped", func() bool { return !x.hosts[stray.Host].hasParked(t) })
}

// openStray opens a rig in a new workspace, with a job that keeps it from ever being idle.
func (x *trial) openStray(t *testing.T) rig.Rig {
	admin, _ := x.workspace(t, schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: 10}})
	stray := expect.OK(openAs(t.Context(), admin)).In(t)
	expect.OK(insist(t.Context(), func(ctx context.Context) (rig.Result, error) {
		return admin.Act(ctx, stray.ID, client.Action{Verb: "exec", Args: rig.ExecArgs{Command: "sleep 3600", Background: true}}, nil)
	})).In(t)
	return stray
}

var parkedMetric = regexp.MustCompile(`(?m)^rigs_shim_rigs\{.*phase="parked".*\} [1-9]`)

func (h *host) hasParked(t *testing.T) bool {
	request := expect.OK(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+h.metrics+"/metrics", nil)).In(t)
	response, err := http.DefaultClient.Do(request)
	assert.NilError(t, err)
	defer response.Body.Close()
	return parkedMetric.Match(expect.OK(io.ReadAll(response.Body)).In(t))
}
