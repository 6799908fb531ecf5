package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func openBrowser(t *testing.T, beside machine) machine {
	t.Helper()
	request := schema.OpenRequest{Surface: rig.SurfaceBrowser, ConversationID: beside.ConversationID}
	return machine{expect.OK(beside.api.OpenReady(t.Context(), request, func(string) {})).In(t), beside.api}
}

// countInput slows each event down, and shows the counts where an observation can read them.
const countInput = `document.body.innerHTML = '<textarea></textarea><p></p>';
const seen = {keydown: 0, keyup: 0, mousedown: 0, mouseup: 0};
for (const type in seen) addEventListener(type, (event) => {
	seen[type]++;
	document.querySelector('p').textContent = 'keys=' + seen.keydown + ' down=' + (seen.keydown - seen.keyup) + ' buttons=' + (seen.mousedown - seen.mouseup);
	if (type === 'keydown') console.log('typed ' + event.key);
	for (const until = performance.now() + 2; performance.now() < until;);
}); 1`

func TestTakeoverInTheMiddleOfTyping(t *testing.T) {
	t.Parallel()
	fleet, second := containerFleet(t)
	person := openBrowser(t, machine{api: fleet.Admin})
	agent := machine{person.Rig, second.WithToken(newToken(t, fleet.Admin, "bot", schema.Agent))}
	do := func(m machine, verb string, args map[string]any) rig.Result {
		t.Helper()
		return expect.OK(m.act(t, verb, args)).In(t)
	}
	counts := func() string { return do(person, "extract", map[string]any{"kind": "text", "selector": "p"}).Text }
	do(agent, "evaluate", map[string]any{"expression": countInput})
	do(agent, "left_mouse_down", map[string]any{"coordinate": []int{5, 5}})
	do(agent, "evaluate", map[string]any{"expression": "document.querySelector('textarea').focus()"})
	typing := agent.begin(t, "type", map[string]any{"text": strings.Repeat("a", 60000)})
	queued := agent.begin(t, "key", map[string]any{"key": "b"})
	expect.Eventually(t, "typing begins", func() bool { return !strings.Contains(counts(), "keys=0 ") })

	person.take(t, false)
	then := counts()
	expect.Text(t, then, "down=0 buttons=0")
	expect.Code(t, (<-typing).Err, rig.ControlHeld)
	expect.Code(t, (<-queued).Err, rig.ControlHeld)
	do(person, "evaluate", map[string]any{"expression": "new Promise((done) => setTimeout(done, 300))"})
	if now := counts(); now != then {
		t.Errorf("after the takeover the page went from %s to %s", then, now)
	}

	person.take(t, true)
	do(person, "evaluate", map[string]any{"expression": countInput + "; document.querySelector('textarea').focus()"})
	do(person, "type", map[string]any{"text": "§"})
	expect.Text(t, do(person, "extract", map[string]any{"kind": "console"}).Text, "typed §")
	if waited := do(agent, "wait_for_control", map[string]any{"timeout_s": 0, "screenshot": true}); waited.Image != nil {
		t.Error("the agent got a still of a private screen")
	}
	person.handBack(t)
	if waited := do(agent, "wait_for_control", map[string]any{"screenshot": true}); waited.Image == nil {
		t.Errorf("no still came with the hand-back: %q", waited.Notes)
	}
	left := fmt.Sprint(do(agent, "extract", map[string]any{"kind": "console"}), agent.log(t))
	if strings.Contains(left, "§") {
		t.Errorf("the agent can read private input in %s", left)
	}
}
