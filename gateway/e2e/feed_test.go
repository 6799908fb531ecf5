package e2e

import (
	"strings"
	"testing"

	"github.com/coder/websocket"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/view"
)

func (th *theatre) testFeed(t *testing.T) {
	expect.OK(th.Admin.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Terminal: 6}})).In(t)
	agent := openContainer(t, th.agent)
	person := machine{agent.Rig, th.person}
	agent.run(t, "seq 1000000")
	agent.try(t, "echo $((6*7)); exit 3 # \x1b[2J")
	expect.OK(agent.act(t, "write_file", map[string]any{"path": "notes.txt", "text": "unshown"})).In(t)
	agent.await(t, rig.Parked)

	v := watch(t, th.person, agent.ID, schema.LaneWatch)
	v.await(t, "watching wakes the rig", func(s seen) bool { return s.state.Phase == rig.Ready })
	awaitText(t, &v.feed, "Wrote 7 bytes")
	expect.Text(t, v.feed.String(), "\r\n1000000\r\n", "echo $((6*7)); exit 3 # \uFFFD[2J", "\r\n42\r\n", "exit code 3", "write_file notes.txt")
	if size := len(v.feed.String()); size > view.ScrollbackBytes+100 {
		t.Errorf("the scrollback has %d bytes", size)
	}
	idle := openContainer(t, th.agent)
	idle.await(t, rig.Closed)
	agent.await(t, rig.Ready)

	running := agent.begin(t, "exec", map[string]any{"command": "echo $((7*8)); until [ -e go ]; do sleep 0.05; done"})
	awaitText(t, &watch(t, th.agent, agent.ID, schema.LaneWatch).feed, "\r\n56\r\n")
	agent.run(t, "touch go")
	(<-running).In(t)

	s := openShell(t, person, 80, 24)
	s.enter(t, "echo open$((1+1))")
	awaitText(t, &v.feed, "open2")
	person.take(t, true)
	s.enter(t, "echo secret$((2+2))")
	awaitText(t, &s.screen, "secret4")
	person.run(t, "echo secret")
	person.handBack(t)
	s.enter(t, "history; echo listed$((3+3))")
	awaitText(t, &s.screen, "listed6")
	agent.run(t, "echo done$((4+4))")
	awaitText(t, &v.feed, "done8")
	if feed := v.feed.String(); strings.Contains(feed, "secret") || strings.Contains(feed, "unshown") {
		t.Errorf("the feed ends in %q", feed[len(feed)-1000:])
	}

	link := expect.OK(th.agent.Link(t.Context(), agent.ID, schema.LinkRequest{Lane: schema.LaneWatch})).In(t)
	onlooker, _, err := websocket.Dial(t.Context(), link.URL, nil) //nolint:bodyclose // Dial owns the body.
	assert.NilError(t, err)
	defer func() { _ = onlooker.CloseNow() }()
	onlooker.SetReadLimit(view.MaxFrameBytes)
	assert.NilError(t, onlooker.Write(t.Context(), websocket.MessageBinary, []byte("touch typed\r")))
	for all := ""; !strings.Contains(all, "done8") || !strings.Contains(all, `"refused"`); {
		_, data, err := onlooker.Read(t.Context())
		assert.NilError(t, err)
		all += string(data)
	}
	agent.run(t, "! test -e typed")
}
