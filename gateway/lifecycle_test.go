package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func TestEveryCloseHasItsEvents(t *testing.T) {
	w := newWorld(t)
	events, driver := w.admin.events(), w.admin.mint(`{"name":"driver","kind":"agent"}`)
	expect := func(r rig.Rig, want ...string) {
		t.Helper()
		for _, line := range want {
			e := receive(t, events)
			same(t, strings.TrimSpace(fmt.Sprintln(e.RigID, e.Type, e.Reason, e.Cause, e.Agent)), r.ID+" "+line)
		}
	}
	r := w.agent.open("")
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	expect(r, "RigClosedEvent requested")
	r = w.agent.open("")
	w.agent.do("DELETE /v1/conversations/"+r.ConversationID, "").is(200)
	expect(r, "RigClosedEvent conversationEnded")

	r = w.agent.open("")
	for range 2 {
		w.peer.status(r, 3, rig.Closed, rig.IdleTimeout)
	}
	expect(r, "RigReaped idleTimeout idle agent:bot", "RigClosedEvent idleTimeout")
	r = w.agent.open("")
	driver.act(r, execTrue).is(200)
	w.admin.act(r, execTrue).is(200)
	w.peer.status(r, 3, rig.Closed, rig.TTLExpired)
	expect(r, "RigReaped ttlExpired ttl agent:driver", "RigClosedEvent ttlExpired")
	r = w.admin.open("")
	w.peer.report(link.HostReport{Statuses: []link.Status{
		{Ref: ref(r), Revision: 3, Phase: rig.Closed, CloseReason: rig.IdleTimeout, Evicted: true, Detail: "evicted for memory"},
	}})
	expect(r, "RigReaped idleTimeout memory", "RigClosedEvent idleTimeout")
	holds(t, w.agent.act(r, execTrue).refused(410, rig.RigClosed, "").Detail, "evicted for memory")

	r = w.agent.open("")
	w.peer.status(r, 3, rig.Closed, rig.ServerShutdown)
	expect(r, "RigClosedEvent serverShutdown")
	r = w.agent.open("")
	w.peer.status(r, 3, rig.Failed, rig.BackendFailure)
	expect(r, "RigClosedEvent backendFailure")
	r = driver.open("")
	w.admin.do("DELETE /v1/tokens/"+driver.me().ID, "").is(204)
	w.peer.roll()
	w.peer.status(r, 3, rig.Closed, rig.WorkspaceGone)
	expect(r, "RigClosedEvent workspaceGone")
}

func TestARigEndsWithItsLastMember(t *testing.T) {
	w := newWorld(t)
	revoke := func(u user) { w.admin.do("DELETE /v1/tokens/"+u.me().ID, "").is(204) }
	states := func(rigs ...rig.Rig) (all []string) {
		w.peer.roll()
		for _, r := range rigs {
			all = append(all, w.admin.state(r))
		}
		return all
	}
	const open, gone = "ready ", "closing workspaceGone"
	brief := w.admin.mint(`{"name":"brief","kind":"agent","ttl_s":3}`)
	outlived := brief.open("")
	_, code := w.admin.signin("")
	session := w.admin.with(as[schema.NewToken](w.admin.trade(code), 201).Secret)
	signedOut := session.open("")
	session.do("DELETE /v1/sessions", "").is(204)
	heir := w.admin.mint(`{"name":"heir","kind":"agent"}`)
	own, inherited, held, lent := w.agent.open(""), w.agent.open(""), w.agent.open(""), w.admin.open("")
	w.agent.act(own, execTrue).is(200)
	w.agent.act(lent, execTrue).is(200)
	heir.act(inherited, execTrue).is(200)
	w.admin.take(held, "").is(200)

	revoke(w.agent)
	same(t, states(own, inherited, held, lent), []string{gone, open, open, open})
	revoke(heir)
	w.admin.release(held).is(200)
	eventually(t, "the token expires", func() bool { return brief.do("GET /v1/me", "").status == 401 })
	same(t, states(inherited, held, lent, outlived, signedOut), []string{gone, gone, open, open, open})
}

func TestTimersAndSizesAreSettings(t *testing.T) {
	w := newWorld(t)
	for field, change := range map[string]string{"memory_mb.terminal": `{"memory_mb":{"terminal":8}}`, "ttl_s": `{"ttl_s":{"shell":60}}`} {
		w.admin.do("PATCH /v1/settings", change).refused(400, rig.Invalid, field)
	}
	w.admin.do("PATCH /v1/settings", `{"idle_s":{"terminal":7},"ttl_s":{"terminal":90},"memory_mb":{"terminal":768}}`).is(200)
	w.admin.do("PATCH /v1/settings", `{"vcpus":{"terminal":6},"max_vcpus":5}`).is(200)
	describe := func(body string) string {
		r := as[rig.Rig](w.agent.do("POST /v1/rigs", body), 201)
		opens := w.peer.opens()
		return fmt.Sprint(r.MemoryMB, r.VCPUs, r.ExpiresAt.Sub(r.CreatedAt), opens[len(opens)-1].Idle)
	}
	same(t, describe(terminalWith("")), fmt.Sprint(768, 5, 90*time.Second, 7*time.Second))
	same(t, describe(terminalWith(`"memory_mb":256,"ttl_s":600`)), fmt.Sprint(256, 5, 10*time.Minute, 7*time.Second))
	same(t, describe(`{"surface":"browser"}`), fmt.Sprint(2048, 2, 2*time.Hour, 15*time.Minute))
	same(t, describe(`{"surface":"browser","engine":"firefox"}`), fmt.Sprint(2560, 2, 2*time.Hour, 15*time.Minute))
}

func TestTheLogIsTheSameForAnyLengthOfPrivateInput(t *testing.T) {
	w := newWorld(t)
	ann := w.person("ann")
	seen := func(keys int) (trace []string) {
		r := as[rig.Rig](w.agent.do("POST /v1/rigs", `{"surface":"browser"}`), 201)
		before := len(w.peer.acts())
		ann.take(r, `{"private":true}`).is(200)
		for i := range keys {
			ann.act(r, `{"action":"type","text":"x"}`).is(200)
			ann.act(r, `{"action":"key","key":"Shift"}`, "Idempotency-Key", fmt.Sprint(r.ID, i)).is(200)
			if i < 2 {
				w.agent.act(r, `{"action":"screenshot"}`).refused(409, rig.ControlHeld, "")
			}
		}
		ann.act(r, `{"action":"key","key":"Shift"}`, "Idempotency-Key", fmt.Sprint(r.ID, 1)).is(200)
		for i, act := range w.peer.acts()[before:] {
			same(t, act.Extends, i >= 2)
		}
		ann.release(r).is(200)
		ann.take(r, `{"private":true}`).is(200)
		ann.act(r, `{"action":"type","text":"x"}`).is(200)
		for _, entry := range w.agent.log(r) {
			trace = append(trace, fmt.Sprint(entry.Seq, " ", entry.Action, " ", entry.Args, " ", entry.Outcome))
		}
		return trace
	}
	short := seen(2)
	same(t, seen(12), short)
	same(t, []string{short[1], short[2], short[7]}, []string{"2 type map[private:true] ok", "3 key map[private:true] ok", "8 type map[private:true] ok"})
}

func TestPrivateKeysInAShellShareOneRow(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	shell := w.admin.shell(r)
	w.admin.take(r, `{"private":true}`).is(200)
	for key := range strings.SplitSeq("hunter2", "") {
		say(t, shell, websocket.MessageBinary, key)
		expect(t, shell, websocket.MessageBinary, key)
	}
	w.admin.release(r).is(200)
	eventually(t, "every outcome is logged", func() bool { return !slices.Contains(w.agent.outcomes(r), schema.OutcomePending) })
	same(t, w.agent.story(r), []string{
		"human:admin terminal_open ok", "human:admin take_control ok", "human:admin terminal_input ok", "human:admin release_control ok",
	})
	holds(t, w.agent.act(r, execTrue).body, `"seq":5,`)
}
