package gateway_test

import (
	"testing"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tunnel"
)

func TestOnlyAConversationsBrowsersReachItsTerminal(t *testing.T) {
	w := newWorld(t)
	openBrowser := func(u user, conversation string) rig.Rig {
		return as[rig.Rig](u.do("POST /v1/rigs", `{"surface":"browser","conversation_id":"`+conversation+`"}`), 201)
	}
	// The peer has no ports, so its refusal shows that the gateway called it.
	const called = "does not know the call"
	dial := func(from *peer, browser rig.Rig) string {
		session := must(from.dialer.Session(t.Context(), w.gateway.link, ""))
		_, err := tunnel.Open(t.Context(), session, link.DialTerminal, link.DialTerminalRequest{Browser: ref(browser), Port: 3000})
		return err.Error()
	}

	browser := openBrowser(w.agent, "work")
	holds(t, dial(w.peer, browser), "has no terminal")
	shell := w.agent.open(`"conversation_id":"work"`)
	holds(t, dial(w.peer, browser), called)

	_, stranger := w.addWorkspace()
	for _, other := range []rig.Rig{
		openBrowser(w.agent, "play"),
		openBrowser(w.admin.mint(`{"name":"far","kind":"agent","space":"far"}`), "work"),
		openBrowser(stranger, "work"),
	} {
		holds(t, dial(w.peer, other), "has no terminal")
	}
	holds(t, dial(w.peer, shell), "no such rig")
	holds(t, dial(w.addPeer("host-b", 1), browser), "no such rig")

	w.agent.do("DELETE /v1/rigs/"+shell.ID, "").is(200)
	holds(t, dial(w.peer, browser), "has no terminal")
	w.agent.open(`"conversation_id":"work"`)
	holds(t, dial(w.peer, browser), called)
	w.agent.do("DELETE /v1/rigs/"+browser.ID, "").is(200)
	holds(t, dial(w.peer, browser), "no such rig")
}
