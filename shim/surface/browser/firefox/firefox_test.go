package firefox_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser"
	"github.com/rigs/rigs/shim/surface/browser/browsertest"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/surface/browser/firefox"
)

func TestFirefox(t *testing.T) { browsertest.Run(t, firefox.Engine{}, "-isForBrowser") }

// tapped is Firefox with its latest connection in reach.
type tapped struct {
	firefox.Engine
	latest engine.Browser
}

func (e *tapped) Connect(ctx context.Context, host engine.Host) (_ engine.Browser, err error) {
	e.latest, err = e.Engine.Connect(ctx, host)
	return e.latest, err
}

func TestOneMachine(t *testing.T) {
	e := new(tapped)
	m := machinetest.Start(t, func() (*machine.Template, error) {
		return machinetest.Template(machinetest.Runc, browser.Surface{Engine: e}, rig.Model{Kind: rig.Browser, Engine: rig.Firefox}.Defaults().Size)
	})
	act := func(t *testing.T, want, action string) {
		t.Helper()
		actions, _, err := rig.ParseActions(rig.Browser, []byte(action))
		if err != nil {
			t.Fatal(err)
		}
		result, err := m.Driver.Act(t.Context(), surface.Call{Action: actions[0]})
		if said := result.Text + strings.Join(result.Notes, "\n"); err != nil || !strings.Contains(said, want) {
			t.Fatalf("%s gave %q, %v; want %q", action, said, err, want)
		}
	}

	t.Run("pop-ups", func(t *testing.T) {
		act(t, "", `{"action": "evaluate", "expression": "document.body.innerHTML = '<a href=mailto:ada@site.test>Mail</a><select id=plan><option>A<option>B</select>'"}`)
		act(t, "Clicked", `{"action": "click", "selector": "a"}`)
		act(t, "Clicked", `{"action": "click", "selector": "select"}`)
		act(t, "Pressed", `{"action": "key", "key": "ArrowDown"}`)
		act(t, `"B"`, `{"action": "evaluate", "expression": "plan.value"}`)
	})
	t.Run("dropped socket", func(t *testing.T) {
		if err := e.latest.Close(); err != nil {
			t.Fatal(err)
		}
		act(t, "restarted", `{"action": "extract"}`)
		act(t, "42", `{"action": "evaluate", "expression": "6 * 7"}`)
	})
	if denied := m.Denied(); len(denied) > 0 {
		t.Errorf("the browser has traffic of its own: %+v", denied)
	}
}
