package gateway_test

import (
	"fmt"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

func (u user) putEgress(r rig.Rig, body string) reply {
	return u.do("PUT /v1/rigs/"+r.ID+"/egress", body)
}

func (u user) egress(r rig.Rig) schema.EgressState {
	return as[schema.EgressState](u.do("GET /v1/rigs/"+r.ID+"/egress", ""), 200)
}

func TestAnAgentGrantsOnlyWhatIsGrantable(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.admin.putEgress(r, `{"allow":["*.a.example","*.a.example:22"],"deny":["x.a.example"]}`).is(200)
	for _, step := range []struct{ grantable, body, refused string }{
		{``, `{"allow":["*"],"deny":["x.a.example"]}`, "allow"},
		{``, `{"allow":["*.a.example:25"],"deny":["x.a.example"]}`, "allow"},
		{``, `{"allow":["*.a.example"]}`, "deny"},
		{``, `{"allow":["*.a.example","*.a.example:22"],"deny":["x.a.example","own.a.example"]}`, ""},
		{``, `{"allow":["*.a.example","*.a.example:22"],"deny":["x.a.example"]}`, ""},
		{``, `{"allow":["*.a.example"]}`, "deny"},
		{`"x.a.example"`, `{"allow":["*.a.example","*.a.example:22"]}`, "deny"},
		{`"x.a.example"`, `{"allow":["y.a.example","y.a.example:22"]}`, ""},
		{``, `{"allow":["*.a.example"]}`, "allow"},
		{`"*.b.example"`, `{"allow":["z.b.example"]}`, ""},
	} {
		w.admin.do("PATCH /v1/settings", `{"egress_grantable":[`+step.grantable+`]}`).is(200)
		if got := w.agent.putEgress(r, step.body); step.refused == "" {
			got.is(200)
		} else {
			got.refused(403, rig.Forbidden, step.refused)
		}
	}
	w.agent.putEgress(r, `{}`).refused(400, rig.Invalid, "allow")
	same(t, w.peer.allowlist(r), link.Egress{Revision: 6, Allow: []string{"z.b.example"}})
	same(t, w.agent.egress(r), schema.EgressState{Allow: []string{"z.b.example"}, Deny: []string{}, Denied: []rig.Denial{{Name: "refused.example", Count: 1}}})
	last := w.agent.log(r)[4]
	same(t, []any{last.Action, last.Outcome, last.Args}, []any{"set_egress", "ok", map[string]any{
		"allow_added": []any{"z.b.example"}, "allow_removed": []any{"y.a.example", "y.a.example:22"},
	}})
}

func TestConcurrentChangesLeaveShimAndRedisAgreed(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	var replies []<-chan reply
	for i := range 20 {
		replies = append(replies, async(func() reply { return w.admin.putEgress(r, fmt.Sprintf(`{"allow":["h%d.example"]}`, i)) }))
	}
	for _, pending := range replies {
		receive(t, pending).is(200)
	}
	same(t, w.peer.allowlist(r), link.Egress{Revision: 21, Allow: w.admin.egress(r).Allow})
}

func TestAnUndeliveredListFailsAndArrivesLater(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.peer.stop()
	w.admin.putEgress(r, `{"allow":["a.example"]}`).refused(503, rig.Unavailable, "")
	same(t, w.admin.outcomes(r), []string{"outcome_unknown"})
	w.peer.start()
	w.peer.roll()
	same(t, w.peer.allowlist(r).Allow, []string{"a.example"})
	same(t, w.admin.outcomes(r), []string{"ok"})
}
