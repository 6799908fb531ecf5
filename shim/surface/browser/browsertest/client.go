package browsertest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/egressdns/allowlist"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/devdomain"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/wire"
)

// fleet opens rigs of one engine on one backend.
type fleet struct {
	setup    engine.Setup
	site     *site
	terminal *terminal
	template *machine.Template
}

func newFleet(t *testing.T, e engine.Engine, s *site, newBackend func() (backend.Backend, error)) *fleet {
	size := rig.Model{Kind: rig.Browser, Engine: e.Setup().Name}.Defaults().Size
	terminal := newTerminal(t, s)
	template, err := machinetest.TemplateBehind(s.guard, newBackend, browser.Surface{Engine: e, Roots: terminal.authority.PEM()}, size)
	if err != nil {
		t.Fatal(err)
	}
	return &fleet{setup: e.Setup(), site: s, terminal: terminal, template: template}
}

func (f *fleet) open(t *testing.T) *client {
	c := &client{T: t, fleet: f, machine: machinetest.Start(t, func() (*machine.Template, error) { return f.template, nil })}
	c.allow()
	sites := devdomain.New(f.terminal.authority, f.terminal)
	c.machine.Driver.(browser.Visitor).Visit(sites)
	c.machine.Gate.SetDetour(sites)
	return c
}

// client acts on a rig as an agent would.
type client struct {
	*testing.T
	*fleet
	machine *machine.Machine
}

// lend gives the rig to a subtest.
func (c *client) lend(t *testing.T) *client { return &client{T: t, fleet: c.fleet, machine: c.machine} }

func (c *client) allow(more ...string) {
	list, err := allowlist.Parse(append(more, fmt.Sprint(siteHost, ":", c.site.port), fmt.Sprint(otherHost, ":", c.site.port)), nil)
	if err != nil {
		c.Fatal(err)
	}
	c.machine.Gate.SetAllowlist(list)
}

// try parses an action and sends it through the link's encoding. fields are
// names and values in turn.
func (c *client) try(ctx context.Context, verb string, fields ...any) (rig.Result, error) {
	object := map[string]any{"action": verb}
	for i := 0; i < len(fields); i += 2 {
		object[fields[i].(string)] = fields[i+1]
	}
	body, err := json.Marshal(object)
	if err != nil {
		return rig.Result{}, err
	}
	actions, _, err := rig.ParseActions(rig.Browser, body)
	if err != nil {
		return rig.Result{}, err
	}
	action := rig.Action{Verb: actions[0].Verb, Args: actions[0].Verb.NewArgs()}
	encoded, err := wire.Marshal(actions[0].Args)
	if err == nil {
		err = wire.Unmarshal(encoded, action.Args)
	}
	if err != nil {
		return rig.Result{}, err
	}
	return c.machine.Driver.Act(ctx, surface.Call{Action: action})
}

func (c *client) do(verb string, fields ...any) rig.Result {
	c.Helper()
	started := time.Now()
	result, err := c.try(c.Context(), verb, fields...)
	if err != nil {
		c.Fatalf("%s %.200q: %v", verb, fmt.Sprintf("%v", fields), err)
	}
	c.Logf("%s took %v", verb, time.Since(started).Round(100*time.Microsecond))
	return result
}

// refused wants an action to fail with an error that holds why.
func (c *client) refused(why, verb string, fields ...any) string {
	c.Helper()
	result, err := c.try(c.Context(), verb, fields...)
	if err == nil {
		c.Errorf("%s %v gave %q, want an error about %q", verb, fields, result.Text, why)
		return ""
	}
	c.holds(err.Error(), why)
	return err.Error()
}

// background starts an action, and gives its error once it ends.
func (c *client) background(ctx context.Context, verb string, fields ...any) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := c.try(ctx, verb, fields...)
		ended <- err
	}()
	return ended
}

// show navigates to a new page with that HTML.
func (c *client) show(body string) rig.Result {
	c.Helper()
	return c.do("navigate", "url", c.site.url(siteHost, c.site.publish(body)))
}

// showLocal is show from the terminal, which is a secure context.
func (c *client) showLocal(body string) {
	c.Helper()
	c.do("navigate", "url", fmt.Sprintf("http://127.0.0.1:%d%s", devPort, c.site.publish(body)))
}

func (c *client) shell(line string) guest.ExecResult {
	c.Helper()
	result, err := c.machine.Guest.Exec(c.Context(), guest.Command{Argv: guest.Bash(line), Timeout: time.Minute}, nil)
	if err != nil {
		c.Fatal(err)
	}
	return result
}

// unfenced gives what is inside a text that must be one fence and no more.
func (c *client) unfenced(text string) string {
	c.Helper()
	inside, opened := strings.CutPrefix(text, rig.FenceStart+"\n")
	inside, closed := strings.CutSuffix(inside, "\n"+rig.FenceEnd)
	if !opened || !closed || strings.Contains(inside, rig.FenceEnd) {
		c.Fatalf("not fenced: %.500q", text)
	}
	return inside
}

func (c *client) eval(expression string) string {
	c.Helper()
	return c.unfenced(c.do("evaluate", "expression", expression).Text)
}

// is wants an expression's value, as JSON.
func (c *client) is(expression, want string) {
	c.Helper()
	if got := c.eval(expression); got != want {
		c.Errorf("%s = %.500s, want %s", expression, got, want)
	}
}

func (c *client) extract(kind string, fields ...any) string {
	c.Helper()
	return c.unfenced(c.do("extract", append(fields, "kind", kind)...).Text)
}

// ref finds the ref on the line of a tree that starts with those words.
func (c *client) ref(tree, line string) string {
	c.Helper()
	match := regexp.MustCompile(`- ` + regexp.QuoteMeta(line) + `.*\[ref=(e\d+)\]`).FindStringSubmatch(tree)
	if match == nil {
		c.Fatalf("no ref for %s in:\n%s", line, tree)
	}
	return match[1]
}

func (c *client) holds(text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

func (c *client) lacks(text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			c.Errorf("want no %q in:\n%.2000s", part, text)
		}
	}
}

// eventually repeats a look at the rig until it holds want.
func (c *client) eventually(want string, look func() string) {
	c.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if got := look(); strings.Contains(got, want) || time.Now().After(deadline) {
			c.holds(got, want)
			return
		}
	}
}

// said gives all the words of a result.
func said(result rig.Result) string { return result.Text + "\n" + strings.Join(result.Notes, "\n") }
