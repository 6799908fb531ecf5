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

const readNotes = `{"action":"read_file","path":"notes"}`

func controlPath(r rig.Rig) string { return "/v1/rigs/" + r.ID + "/control" }

func (u user) take(r rig.Rig, body string) reply { return u.do("POST "+controlPath(r), body) }
func (u user) release(r rig.Rig) reply           { return u.do("DELETE "+controlPath(r), "") }

func (w *world) person(name string) user {
	return w.admin.mint(fmt.Sprintf(`{"name":%q,"kind":"human"}`, name))
}

func controller(r rig.Rig) string {
	if r.Controller == nil {
		return ""
	}
	return *r.Controller
}

func (u user) story(r rig.Rig) (rows []string) {
	for _, entry := range u.log(r) {
		rows = append(rows, entry.Principal+" "+entry.Action+" "+entry.Outcome)
	}
	return rows
}

func TestControlBarsEveryoneElse(t *testing.T) {
	w := newWorld(t)
	r, ann, bob := w.agent.open(""), w.person("ann"), w.person("bob")
	same(t, controller(as[rig.Rig](ann.take(r, ""), 200)), "human:ann")
	same(t, w.peer.controlled().Name, "human:ann")
	ann.take(r, "").is(200)

	holds(t, w.agent.act(r, execTrue, "Idempotency-Key", "k").refused(409, rig.ControlHeld, "").Detail, "human:ann")
	holds(t, bob.take(r, "").refused(409, rig.ControlHeld, "").Detail, "human:ann")
	bob.release(r).refused(409, rig.ControlHeld, "")
	same(t, len(w.peer.acts()), 0)
	w.agent.act(r, readNotes).is(200)
	ann.act(r, execTrue).is(200)

	same(t, controller(as[rig.Rig](ann.release(r), 200)), "")
	ann.release(r).is(200)
	w.agent.act(r, execTrue, "Idempotency-Key", "k").is(200)
	same(t, w.agent.story(r), []string{
		"human:ann take_control ok", "agent:bot exec control_held", "human:bob take_control control_held",
		"human:bob release_control control_held", "agent:bot read_file ok", "human:ann exec ok",
		"human:ann release_control ok", "agent:bot exec ok",
	})
}

func TestOnlyTheRightPersonChangesControl(t *testing.T) {
	w := newWorld(t)
	r, other, ann := w.agent.open(""), w.agent.open(""), w.person("ann")
	_, stranger := w.addWorkspace()
	overseer := w.admin.mint(`{"name":"overseer","kind":"agent","role":"admin"}`)
	w.agent.take(r, "").refused(403, rig.Forbidden, "")
	overseer.take(r, "").refused(403, rig.Forbidden, "")
	stranger.take(r, "").refused(404, rig.NotFound, "")
	w.admin.mint(`{"name":"far","kind":"human","conversation_id":"far"}`).take(r, "").refused(404, rig.NotFound, "")
	nobody := ann.with("")
	nobody.take(r, "").refused(401, rig.Unauthenticated, "")
	nobody.do("POST "+controlPath(r)+"?"+ann.link(r, `{"lane":"watch"}`).Query, "").refused(403, rig.Forbidden, "")
	nobody.do("POST "+controlPath(r)+"?"+ann.link(other, `{"lane":"control"}`).Query, "").refused(401, rig.Unauthenticated, "")

	ann.take(r, "").is(200)
	overseer.release(r).refused(403, rig.Forbidden, "")
	w.person("ann").act(r, execTrue).refused(409, rig.ControlHeld, "")
	w.admin.take(r, "").refused(409, rig.ControlHeld, "")
	guest := controlPath(r) + "?" + w.admin.link(r, `{"lane":"control","subject":"cy"}`).Query
	nobody.do("DELETE "+guest, "").refused(409, rig.ControlHeld, "")
	same(t, controller(as[rig.Rig](w.admin.release(r), 200)), "")
	same(t, w.peer.controlled().Change, rig.Forced)

	same(t, controller(as[rig.Rig](nobody.do("POST "+guest, ""), 200)), "human:cy")
	w.admin.act(r, execTrue).refused(409, rig.ControlHeld, "")
	nobody.do("DELETE "+guest, "").is(200)
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	ann.take(r, "").refused(410, rig.RigClosed, "")
}

func TestOnePersonWinsAcrossGateways(t *testing.T) {
	w := newWorld(t)
	r, gateways := w.agent.open(""), []*server{w.gateway, w.addGateway(w.config())}
	var replies []<-chan reply
	for i := range 8 {
		person := w.person(fmt.Sprint("p", i)).via(gateways[i%2])
		replies = append(replies, async(func() reply { return person.take(r, "") }))
	}
	var statuses []int
	for _, answer := range replies {
		statuses = append(statuses, receive(t, answer).status)
	}
	same(t, controller(w.agent.get(r)), fmt.Sprint("human:p", slices.Index(statuses, 200)))
	same(t, slices.Sorted(slices.Values(statuses)), append([]int{200}, slices.Repeat([]int{409}, 7)...))
}

func TestPrivateControlKeepsNothing(t *testing.T) {
	w := newWorld(t)
	w.admin.do("PATCH /v1/settings", `{"log_commands":true}`).is(200)
	r, ann := w.agent.open(""), w.person("ann")
	ann.take(r, `{"private":true}`).is(200)
	same(t, as[rig.Rig](ann.take(r, ""), 200).Private, true)

	w.agent.act(r, readNotes).refused(409, rig.ControlHeld, "")
	w.agent.act(r, `{"action":"wait_for_control"}`).is(200)
	same(t, len(as[schema.EgressState](w.agent.do("GET /v1/rigs/"+r.ID+"/egress", ""), 200).Denied), 0)
	ann.act(r, `{"action":"exec","command":"login hunter2"}`).is(200)
	same(t, w.agent.log(r)[3].Args, map[string]any{"private": true})

	same(t, as[rig.Rig](ann.take(r, `{"private":false}`), 200).Private, false)
	same(t, w.peer.controlled().Private, false)
	w.agent.act(r, readNotes).is(200)
}

func TestControlLapses(t *testing.T) {
	w := newWorld(t)
	r, ann := w.agent.open(""), w.person("ann")
	holder := func() string { w.peer.roll(); return controller(w.agent.get(r)) }
	ann.take(r, "").is(200)
	same(t, holder(), "human:ann")
	w.admin.do("DELETE /v1/tokens/"+ann.me().ID, "").is(204)
	same(t, holder(), "")
	same(t, w.peer.controlled().Change, rig.Lapsed)
	same(t, w.agent.story(r), []string{"human:ann take_control ok", "human:ann control_lapsed ok"})

	w.admin.do("PATCH /v1/settings", `{"control_lease_s":2}`).is(200)
	bob := w.person("bob")
	keeps := func(renew func()) {
		t.Helper()
		until := time.Now().Add(3 * time.Second)
		eventually(t, "a lease has passed", func() bool {
			renew()
			same(t, holder(), "human:bob")
			return time.Now().After(until)
		})
	}
	keeps(func() { bob.take(r, "").is(200) })
	keeps(func() { bob.act(r, execTrue).is(200) })
	shell := bob.shell(r)
	keeps(func() {})
	same(t, strings.Count(strings.Join(w.agent.story(r), "\n"), "bob take_control"), 1)
	_ = shell.Close(websocket.StatusNormalClosure, "")
	eventually(t, "control lapses", func() bool { return holder() == "" })
	w.agent.act(r, execTrue).is(200)
}

func TestControlOutlastsAnOutage(t *testing.T) {
	w := newWorld(t)
	w.admin.do("PATCH /v1/settings", `{"control_lease_s":3}`).is(200)
	r := w.agent.open("")
	w.admin.take(r, `{"private":true}`).is(200)
	back := time.Now().Add(11 * time.Second)
	eventually(t, "no host has reported for a while", func() bool { return time.Now().After(back) })
	w.peer.roll()
	same(t, w.agent.get(r).Private, true)
	eventually(t, "control lapses", func() bool { w.peer.roll(); return !w.agent.get(r).Private })
}

func TestRollCallRepairsControl(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.peer.stop()
	w.admin.take(r, "").refused(503, rig.Unavailable, "")
	w.agent.act(r, execTrue).refused(409, rig.ControlHeld, "")
	w.peer.start()
	eventually(t, "the host hears of the takeover", func() bool { w.peer.roll(); return w.peer.controlled().Name == "human:admin" })
	w.admin.release(r).is(200)

	// The host has a takeover that Redis has forgotten.
	lost := link.Control{Epoch: w.peer.controlled().Epoch + 1_000_000, Holder: "someone"}
	locked(w.peer, func() any { w.peer.control = lost; return nil })
	w.peer.report(link.HostReport{Roll: true, Live: w.peer.held(), Epochs: []link.Epoch{{Ref: ref(r), Epoch: lost.Epoch}}})
	same(t, w.peer.controlled().Holder, "")
}

func TestControlRequestShowsUntilTakenOrExpired(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.agent.act(r, `{"action":"request_control"}`).refused(400, rig.Invalid, "reason")
	w.agent.act(r, `{"action":"request_control","reason":"x","screenshot":true}`).refused(400, rig.Invalid, "screenshot")
	w.agent.act(r, `{"action":"request_control","reason":"Sign in"}`).is(200)
	asked := w.admin.get(r).ControlRequest
	same(t, []string{asked.Reason, asked.By}, []string{"Sign in", "agent:bot"})
	same(t, as[rig.Rig](w.admin.take(r, ""), 200).ControlRequest, nil)
	w.admin.release(r).is(200)
	w.agent.act(r, `{"action":"request_control","reason":"Again","timeout_s":0.2}`).is(200)
	eventually(t, "the request expires", func() bool { return w.admin.get(r).ControlRequest == nil })
}

func TestLinksAnswerCORSForEmbedOriginsOnly(t *testing.T) {
	const page, allow = "https://app.example", "Access-Control-Allow-Origin"
	w := newWorld(t)
	w.admin.do("PATCH /v1/settings", `{"embed_origins":["`+page+`"]}`).is(200)
	r, nobody := w.agent.open(""), w.admin.with("")
	path := controlPath(r) + "?" + w.admin.link(r, `{"lane":"control"}`).Query
	for method, status := range map[string]int{"OPTIONS ": 204, "POST ": 200, "DELETE ": 200} {
		answer := nobody.do(method+path, "", "Origin", page)
		answer.is(status)
		same(t, answer.header.Get(allow), page)
		answer = nobody.do(method+path, "", "Origin", "https://other.example")
		answer.refused(403, rig.Forbidden, "")
		same(t, answer.header.Get(allow), "")
	}
	same(t, w.admin.do("POST "+controlPath(r), "", "Origin", page).header.Get(allow), "")
}

func TestCopyFileStaysInTheConversation(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open(`"conversation_id":"c"`)
	elsewhere := w.admin.mint(`{"name":"s","kind":"agent","space":"s"}`).open(`"conversation_id":"c"`)
	copyTo := func(id string) reply { return w.agent.act(r, `{"action":"copy_file","path":"a","to_rig":"`+id+`"}`) }
	copyTo(r.ID).refused(400, rig.Invalid, "to_rig")
	copyTo("rig-none").refused(400, rig.Invalid, "to_rig")
	copyTo(w.agent.open("").ID).refused(403, rig.Forbidden, "to_rig")
	copyTo(elsewhere.ID).refused(403, rig.Forbidden, "to_rig")
	same(t, len(w.peer.acts()), 0)
}
