package gateway_test

import (
	"strconv"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (w *world) limit(change string) schema.Limits {
	w.t.Helper()
	return as[schema.Limits](w.operator.do("PATCH /v1/workspaces/"+w.workspace+"/limits", change), 200)
}

func TestOnlyTheOperatorSetsLimits(t *testing.T) {
	w := newWorld(t)
	path := " /v1/workspaces/" + w.workspace + "/limits"
	w.admin.do("PATCH"+path, `{"rigs":0}`).refused(403, rig.Forbidden, "")
	w.operator.do("PATCH"+path, `{"opens_per_minute":0}`).refused(400, rig.Invalid, "opens_per_minute")
	w.operator.do("PATCH /v1/workspaces/ws-none/limits", `{"rigs":1}`).refused(404, rig.NotFound, "")
	w.operator.do("GET /v1/workspaces/ws-none/limits", "").refused(404, rig.NotFound, "")
	w.limit(`{"rigs":3}`)
	w.limit(`{"memory_mb":900}`)
	w.admin.do("PUT /v1/settings", `{}`).is(200)
	w.agent.open("")
	same(t, as[schema.Limits](w.operator.do("GET"+path, ""), 200), schema.Limits{
		Rigs: 3, MemoryMB: 900, OpensPerMinute: 6000, ActionsPerMinute: 600_000, Snapshots: 100, SnapshotMB: 51200, RecordingMB: 1 << 20,
		Used: schema.Usage{Rigs: 1, MemoryMB: 512},
	})
}

func TestQuotasAreExactAcrossGateways(t *testing.T) {
	w := newWorld(t)
	users := []user{w.agent, w.agent.via(w.addGateway(w.config()))}
	crowd := func() (opened []rig.Rig) {
		var replies []<-chan reply
		for i := range 20 {
			replies = append(replies, async(func() reply { return users[i%2].do("POST /v1/rigs", terminalWith("")) }))
		}
		for _, pending := range replies {
			if r := receive(t, pending); r.status == 201 {
				opened = append(opened, as[rig.Rig](r, 201))
			} else {
				holds(t, r.refused(429, rig.RateLimited, "").Detail, "close a rig")
			}
		}
		return opened
	}
	w.limit(`{"rigs":5}`)
	first := crowd()
	same(t, len(first), 5)
	w.agent.do("POST /v1/rigs", terminalWith(`"conversation_id":"`+first[0].ConversationID+`"`)).is(200)
	_, neighbour := w.addWorkspace()
	neighbour.open("")

	w.limit(`{"rigs":0,"memory_mb":4200}`)
	same(t, len(crowd()), 3)
	for range 2 {
		w.agent.do("DELETE /v1/rigs/"+first[0].ID, "").is(200)
		w.peer.status(first[1], 9, rig.Failed, rig.BackendFailure)
	}
	w.peer.fillUp(false)
	w.agent.do("POST /v1/rigs", terminalWith("")).refused(503, rig.NoCapacity, "")
	same(t, w.limit("").Used, schema.Usage{Rigs: 6, MemoryMB: 6 * 512})
	w.peer.scriptOpen(nil)
	same(t, len(crowd()), 2)
}

func (r reply) throttled(mostS int) {
	r.t.Helper()
	wait := r.refused(429, rig.RateLimited, "").RetryAfterS
	if wait < 1 || wait > mostS || r.header.Get("Retry-After") != strconv.Itoa(wait) {
		r.t.Fatalf("Retry-After is %q, and the body says %d; want 1 to %d", r.header.Get("Retry-After"), wait, mostS)
	}
}

func TestRatesHoldAcrossGatewaysAndSparePeople(t *testing.T) {
	w := newWorld(t)
	far := w.admin.mint(`{"name":"far","kind":"agent"}`).via(w.addGateway(w.config()))
	w.limit(`{"opens_per_minute":2,"actions_per_minute":2}`)
	r := w.agent.open(`"conversation_id":"c"`)
	far.open("")
	w.agent.do("POST /v1/rigs", terminalWith("")).throttled(30)
	far.do("POST /v1/rigs", terminalWith(`"conversation_id":"c"`)).is(200)

	w.agent.act(r, execTrue, "Idempotency-Key", "first").is(200)
	far.act(r, execTrue).is(200)
	w.agent.act(r, execTrue, "Idempotency-Key", "late").throttled(30)
	far.act(r, `{"actions":[`+execTrue+`]}`).throttled(30)
	w.agent.act(r, execTrue, "Idempotency-Key", "first").is(200)
	w.admin.act(r, execTrue).is(200)
	same(t, len(w.agent.log(r)), 3)

	w.limit(`{"actions_per_minute":600}`)
	eventually(t, "the bucket refills", func() bool { return w.agent.act(r, execTrue, "Idempotency-Key", "late").status == 200 })
}
