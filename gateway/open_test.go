package gateway_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func TestOpenGivesDefaultsAndKeepsEnvOutOfRedis(t *testing.T) {
	w := newWorld(t)
	got := w.agent.open(`"labels":{"team":"a"},"env":{"KEY":"hunter2-env"}`)
	same(t, got, rig.Rig{
		ID: got.ID, WorkspaceID: w.workspace, Surface: "computer", Exec: true, Backend: "qemu-kvm", Isolation: "vm",
		EgressEnforced: true, Phase: rig.Ready, ConversationID: got.ConversationID, Labels: map[string]string{"team": "a"},
		Host: "host-a", Size: terminal.Defaults().Size, CreatedAt: got.CreatedAt, ExpiresAt: got.CreatedAt.Add(8 * time.Hour),
	})
	same(t, w.agent.get(got), got)
	sent := w.peer.opens()[0]
	same(t, sent.Env, rig.Env{"KEY": "hunter2-env"})
	same(t, sent.Idle, 45*time.Minute)
	same(t, slices.Contains(sent.Egress.Allow, "github.com"), true)
	same(t, strings.Contains(w.stored(), "hunter2-env"), false)
	same(t, w.agent.open("").ConversationID == got.ConversationID, false)
}

func TestFiftyOpensAcrossGatewaysGiveOneRig(t *testing.T) {
	w := newWorld(t)
	users := []user{w.agent, w.agent.via(w.addGateway(w.config()))}
	arrived, release := make(chan struct{}, 50), make(chan struct{})
	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		arrived <- struct{}{}
		<-release
		return link.Status{Revision: 2, Phase: rig.Ready}, nil
	})
	var replies []<-chan reply
	for i := range 50 {
		replies = append(replies, async(func() reply { return users[i%2].do("POST /v1/rigs?wait=30", terminalWith(`"conversation_id":"c"`)) }))
	}
	receive(t, arrived)
	id := w.agent.list("phase=provisioning")[0]
	close(release)
	statuses := map[int]int{}
	for _, pending := range replies {
		r := receive(t, pending)
		statuses[r.status]++
		got := as[rig.Rig](r, r.status)
		same(t, []string{got.ID, string(got.Phase)}, []string{id, "ready"})
	}
	same(t, statuses, map[int]int{201: 1, 200: 49})
	same(t, len(w.peer.opens()), 1)
}

func TestAConversationHoldsOneRigOfEachModelPerSpace(t *testing.T) {
	w := newWorld(t)
	const path = "DELETE /v1/conversations/a%2Fb%20c"
	open := func(u user, fields string, status int) rig.Rig {
		return as[rig.Rig](u.do("POST /v1/rigs", `{"conversation_id":"a/b c",`+fields+`}`), status)
	}
	shell := open(w.agent, `"surface":"terminal"`, 201)
	same(t, open(w.admin, `"surface":"computer","exec":true`, 200).ID, shell.ID)
	chromium := open(w.agent, `"surface":"browser"`, 201)
	same(t, w.peer.allowlist(chromium).Allow, []string{"usectrl.dev"})
	same(t, open(w.agent, `"surface":"browser","engine":"Chromium"`, 200).ID, chromium.ID)
	open(w.agent, `"surface":"browser","engine":"firefox"`, 201)
	spaced := open(w.admin.mint(`{"name":"s","kind":"agent","space":"s"}`), `"surface":"terminal"`, 201)

	ended := as[schema.RigList](w.agent.do(path, ""), 200).Rigs
	same(t, len(ended), 3)
	same(t, w.agent.get(shell).CloseReason, rig.ConversationEnded)
	same(t, w.peer.held(), []link.Ref{ref(spaced)})
	open(w.agent, `"surface":"terminal"`, 201)
}

func TestOpenRefusesByName(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		fields string
		status int
		code   rig.Code
		field  string
	}{
		{`"memory_mb":255`, 400, rig.Invalid, "memory_mb"},
		{`"memory_mb":8193`, 400, rig.Invalid, "memory_mb"},
		{`"ttl_s":9e15`, 400, rig.Invalid, "ttl_s"},
		{`"exec":false`, 400, rig.Invalid, "exec"},
		{`"engine":"firefox"`, 400, rig.Invalid, "engine"},
		{`"labels":{"a=b":"c"}`, 400, rig.Invalid, "labels"},
		{`"colour":1`, 400, rig.Invalid, "colour"},
		{`"egress":"a.example"`, 400, rig.Invalid, "egress"},
		{`"egress":["https://a.example/"]`, 400, rig.Invalid, "egress.allow[0]"},
		{`"egress":["a.example"]`, 403, rig.Forbidden, "egress.allow"},
		{`"image":"ubuntu"`, 403, rig.Forbidden, "image"},
		{`"backend":"qemu-tcg"`, 422, rig.Unsupported, "backend"},
	} {
		w.agent.do("POST /v1/rigs", terminalWith(c.fields)).refused(c.status, c.code, c.field)
	}
	w.agent.do("POST /v1/rigs?wait=soon", terminalWith("")).refused(400, rig.Invalid, "wait")
	holds(t, w.agent.do("POST /v1/rigs", `{"surface":"computer"}`).refused(422, rig.Unsupported, "").Detail, "no connected host runs desktop rigs")

	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		return link.Status{}, rig.Errorf(rig.NoCapacity, "full")
	})
	var replies []<-chan reply
	for range 10 {
		replies = append(replies, async(func() reply { return w.agent.do("POST /v1/rigs", terminalWith(`"conversation_id":"c"`)) }))
	}
	for _, pending := range replies {
		receive(t, pending).refused(503, rig.NoCapacity, "")
	}
	same(t, w.agent.list(""), nil)
	w.peer.scriptOpen(nil)
	w.agent.open(`"conversation_id":"c"`)
}

func TestReuseAppliesOrRefusesWhatItIsAsked(t *testing.T) {
	w := newWorld(t)
	const asked = `"conversation_id":"c","memory_mb":256,"ttl_s":60,"env":{"A":"1"},"labels":{"k":"v"},"backend":"runc"`
	w.operator.do("PATCH /v1/workspaces/"+w.workspace, `{"allow_containers":true}`).is(200)
	first := w.admin.open(asked)
	w.admin.do("POST /v1/rigs", terminalWith(asked)).is(200)
	for field, value := range map[string]string{
		"memory_mb": "512", "vcpus": "1", "disk_mb": "256", "ttl_s": "61", "env": `{"A":"2"}`, "labels": `{"k":"w"}`, "backend": `"qemu-kvm"`,
	} {
		w.admin.do("POST /v1/rigs", terminalWith(fmt.Sprintf(`"conversation_id":"c",%q:%s`, field, value))).refused(400, rig.Invalid, field)
	}
	extra := terminalWith(`"conversation_id":"c","egress":{"allow":["Extra.example"],"deny":["github.com"]}`)
	w.agent.do("POST /v1/rigs", extra).refused(403, rig.Forbidden, "egress.allow")
	w.admin.do("POST /v1/rigs", extra).is(200)
	w.admin.do("POST /v1/rigs", extra).is(200)
	list := w.peer.allowlist(first)
	same(t, list.Allow, append(w.peer.opens()[0].Egress.Allow, "extra.example"))
	same(t, list.Deny, []string{"github.com"})
	same(t, w.admin.outcomes(first), []string{"ok"})
}

func TestWaitTellsWhyARigFailed(t *testing.T) {
	w := newWorld(t)
	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		return link.Status{Revision: 2, Phase: rig.Failed, CloseReason: rig.BackendFailure, Detail: "build pack: no space"}, nil
	})
	problem := w.agent.do("POST /v1/rigs?wait=5", terminalWith("")).refused(410, rig.RigClosed, "")
	holds(t, problem.Detail, "build pack: no space")
	same(t, problem.CloseReason, rig.BackendFailure)
}

func TestOpenHonoursIdempotencyKey(t *testing.T) {
	w := newWorld(t)
	first := as[rig.Rig](w.agent.do("POST /v1/rigs", terminalWith(""), "Idempotency-Key", "k"), 201)
	same(t, as[rig.Rig](w.agent.do("POST /v1/rigs", terminalWith(""), "Idempotency-Key", "k"), 200), first)
	w.agent.do("POST /v1/rigs", terminalWith(`"vcpus":1`), "Idempotency-Key", "k").refused(400, rig.Invalid, "Idempotency-Key")
	w.admin.do("POST /v1/rigs", terminalWith(""), "Idempotency-Key", "k").is(201)
}

func TestListFiltersAndPages(t *testing.T) {
	w := newWorld(t)
	var newestFirst []string
	for i := range 205 {
		newestFirst = slices.Insert(newestFirst, 0, w.agent.open(fmt.Sprintf(`"conversation_id":"c%d","labels":{"n":"%d=x","all":""}`, i, i)).ID)
	}
	var paged []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := as[schema.RigList](w.agent.do("GET /v1/rigs?limit=41&cursor="+cursor, ""), 200)
		same(t, len(page.Rigs), 41)
		for _, r := range page.Rigs {
			paged = append(paged, r.ID)
		}
		cursor = page.Next
	}
	same(t, paged, newestFirst)

	oldest := newestFirst[204:]
	same(t, w.agent.list("label=n=0=x&label=all="), oldest)
	same(t, w.agent.list("conversation_id=c0&phase=ready"), oldest)
	w.agent.do("DELETE /v1/rigs/"+oldest[0], "").is(200)
	same(t, w.agent.list("phase=closed&phase=failed"), oldest)
	same(t, w.agent.list("phase=ready&limit=1000"), newestFirst[:204])
	same(t, w.agent.do("GET /v1/rigs?phase=parked", "").body, `{"rigs":[],"next":""}`)
	for query, field := range map[string]string{"phase=gone": "phase[0]", "label=n": "label", "cursor=x": "cursor", "limit=0": "limit", "lable=a": "lable"} {
		w.agent.do("GET /v1/rigs?"+query, "").refused(400, rig.Invalid, field)
	}
}
