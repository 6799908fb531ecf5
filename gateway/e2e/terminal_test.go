package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type shell struct {
	*client.Terminal
	screen stack.Output
	exit   chan expect.Result[int]
}

func openShell(t *testing.T, m machine, cols, rows int) *shell {
	t.Helper()
	s := &shell{Terminal: expect.OK(m.api.Terminal(t.Context(), m.ID, cols, rows)).In(t), exit: make(chan expect.Result[int], 1)}
	go func() { s.exit <- expect.OK(s.Wait(&s.screen)) }()
	return s
}

func (s *shell) enter(t *testing.T, line string) {
	t.Helper()
	expect.OK(fmt.Fprint(s, line+"\r")).In(t)
}

func (s *shell) wantExit(t *testing.T, want int) {
	t.Helper()
	expect.Eventually(t, "the shell exits", func() bool { return len(s.exit) > 0 })
	if code := (<-s.exit).In(t); code != want {
		t.Errorf("exit code is %d, want %d", code, want)
	}
}

func awaitText(t *testing.T, screen *stack.Output, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the screen shows %q", screen)
		}
	}()
	expect.Eventually(t, "the screen shows "+text, func() bool { return strings.Contains(screen.String(), text) })
}

func TestTerminalSocket(t *testing.T) {
	t.Parallel()
	m := open(t, shared.Admin, schema.OpenRequest{})
	s := openShell(t, m, 100, 30)
	s.enter(t, "stty size")
	awaitText(t, &s.screen, "30 100")
	assert.NilError(t, s.Resize(132, 43))
	s.enter(t, "stty size; exit 9")
	s.wantExit(t, 9)
	expect.Text(t, s.screen.String(), "43 132")

	s = openShell(t, m, 80, 24)
	s.enter(t, "sleep 777")
	expect.Eventually(t, "the command starts", func() bool { code, _ := m.try(t, "pgrep -x sleep"); return code == 0 })
	assert.NilError(t, s.Close())
	expect.Eventually(t, "hanging up ends the command", func() bool { code, _ := m.try(t, "pgrep -x sleep"); return code == 1 })

	_, err := shared.Agent.Terminal(t.Context(), m.ID, 80, 24)
	expect.Code(t, err, rig.Forbidden)
}
