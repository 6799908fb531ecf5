package gateway_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/api"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	readOnly = `{"read_only":true}`
	readFile = `{"action":"read_file","path":"a"}`
	toolExec = `{"action":"exec","command":"true","rig_id":":id"}`
	// forAgents is in the refusal of every call that read-only mode stops.
	forAgents = "read-only"
)

// bindings has, for a route whose body in the table of routes would not act for
// an agent, one that would. It also has each GET that acts.
var bindings = map[string]string{
	"PUT /v1/rigs/:id/ports/:port":         `{"domain":"app.test"}`,
	"GET /v1/rigs/:id/ports/:port/socket":  "",
	"POST /v1/tools/:name":                 toolExec,
	"POST /mcp":                            `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"terminal_use","arguments":` + toolExec + `}}`,
	"POST /v1/rigs/:id/dialects/anthropic": `{"type":"tool_use","id":"a","toolset_name":"computer","name":"left_click","input":{}}`,
	"POST /v1/rigs/:id/dialects/openai":    `{"type":"computer_call","call_id":"a","action":{"type":"click","x":1,"y":1}}`,
}

// refusedOutright are bound, but have no approval to ask for.
var refusedOutright = []string{"POST /v1/tokens", "DELETE /v1/tokens/:id", "PUT /v1/rigs/:id/worktree"}

// A new route is held to this by its entry in the table of routes.
func TestGuardrailsBindEveryRoute(t *testing.T) {
	w := newWorld(t)
	w.peer.host.Offers = append(slices.Clone(offers), link.Offer{Model: rig.Model{Kind: rig.Desktop}, Backend: "qemu-kvm", Isolation: rig.IsolationVM})
	w.peer.roll()
	app := fiber.New()
	new(api.Server).Route(app)
	for policy, told := range map[string]string{
		readOnly: forAgents, `{"spaces":{"s":` + readOnly + `}}`: forAgents, askAll: "/v1/approvals/apr-",
	} {
		x := w.addTarget()
		agent := x.admin.mint(`{"name":"boss","kind":"agent","role":"admin","space":"s"}`)
		session := agent.do("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream").header.Get("Mcp-Session-Id")
		desktop := as[rig.Rig](agent.do("POST /v1/rigs", `{"surface":"computer","conversation_id":"`+session+`"}`), 201)
		aimed := strings.NewReplacer("tools/:name", "tools/terminal_use", ":id/dialects", desktop.ID+"/dialects")
		x.admin.setGuardrails(policy)
		state := func() []string {
			all := x.state()
			all[1] = "" // The log takes the refusals.
			return append(all, x.admin.do("GET /v1/guardrails", "").body, x.admin.do("GET /v1/rigs/"+x.rig.ID+"/egress", "").body)
		}
		before := state()
		for _, registered := range app.GetRoutes(true) {
			route := registered.Method + " " + registered.Path
			entry := routes[route]
			body, acts := bindings[route]
			if !acts {
				body = entry.body
			}
			if !acts && slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, registered.Method) {
				x.try(route, body, credentials{token: agent.token})
				continue
			}
			closed := !acts && (entry.demands&workspaceToken == 0 || entry.demands&(person|consoleSession) != 0)
			if closed || slices.Contains(refusedOutright, route) {
				if status := x.try(route, body, credentials{token: agent.token}); status != 401 && status != 403 {
					t.Errorf("under %s, %s answered an agent with %d", policy, route, status)
				}
				continue
			}
			rows := len(agent.log(desktop))
			got := agent.do(x.ids.Replace(aimed.Replace(route)), x.ids.Replace(body),
				"Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Session-Id", session)
			// A dialect may answer a refusal with only a still.
			if !strings.Contains(got.body, told) && !slices.Contains(agent.outcomes(desktop)[rows:], string(rig.Forbidden)) {
				t.Errorf("under %s, %s was not stopped: %d %.300s\nCall Permit, and give it a body that acts in bindings.", policy, route, got.status, got.body)
			}
		}
		same(t, state(), before)
	}
	for _, act := range w.peer.acts() {
		same(t, act.Verb, "screenshot")
	}
}

func TestGuardrails(t *testing.T) {
	w := newWorld(t)
	second := w.addGateway(w.config())

	t.Run("a change binds the next action on every gateway", func(t *testing.T) {
		a := w.asking(t)
		agent := a.agent.via(second)
		for range 2 {
			a.admin.setGuardrails("{}")
			agent.act(a.rig, execTrue, "Idempotency-Key", "k").is(200)
			a.admin.setGuardrails(readOnly)
			agent.act(a.rig, execTrue, "Idempotency-Key", "k").refused(403, rig.Forbidden, "")
		}
		same(t, agent.outcomes(a.rig), []string{"ok", "forbidden", "forbidden"})
		a.admin.do("PUT /v1/settings", "{}").is(200)
		a.admin.do("PUT /v1/guardrails", "").refused(400, rig.Invalid, "body")
		for _, headers := range [][]string{nil, {"Prefer", "respond-async"}, {"Accept", schema.NDJSON}} {
			a.agent.act(a.rig, execTrue, headers...).refused(403, rig.Forbidden, "")
		}
		a.agent.act(a.rig, `{"actions":[`+readFile+`,`+execTrue+`]}`).refused(403, rig.Forbidden, "")
	})

	t.Run("read-only stops observing too, but not listing or people", func(t *testing.T) {
		a := w.asking(t)
		for policy, status := range map[string]int{`{"classes":{"enclosureControl":"deny"}}`: 200, readOnly: 403} {
			a.admin.setGuardrails(policy)
			a.agent.act(a.rig, execTrue).is(403)
			a.agent.act(a.rig, readFile).is(status)
			a.agent.do("POST /v1/tools/terminal_use", `{"action":"request_control","reason":"please","rig_id":"`+a.rig.ID+`"}`).is(status)
		}
		a.admin.setGuardrails(readOnly)
		a.agent.do("POST /v1/tools/rig_list", "").is(200)
		a.agent.link(a.rig, `{"lane":"watch"}`)
		again := `"conversation_id":"` + a.rig.ConversationID + `"`
		a.agent.do("POST /v1/rigs", terminalWith(again)).is(200)
		a.admin.do("PATCH /v1/settings", `{"egress_grantable":["a.example"]}`).is(200)
		holds(t, a.agent.do("POST /v1/rigs", terminalWith(again+`,"egress":["a.example"]`)).body, forAgents)
		a.admin.act(a.rig, execTrue).is(200)
	})

	t.Run("a tool's open, action and close each ask once", func(t *testing.T) {
		a := w.asking(t)
		agent := a.admin.mint(`{"name":"model","kind":"agent","conversation_id":"c"}`)
		approveNext := func(action string) {
			pending := a.admin.pending()
			same(t, len(pending), 1)
			same(t, pending[0].Actions, []string{action})
			a.admin.answer(pending[0].ID, approve).is(200)
		}
		for _, action := range []string{"open", "exec"} {
			holds(t, agent.do("POST /v1/tools/terminal_use", execTrue).body, "apr-")
			approveNext(action)
		}
		agent.do("POST /v1/tools/terminal_use", execTrue).is(200)
		r := rig.Rig{ID: agent.list("")[0]}
		holds(t, agent.do("POST /v1/tools/rig_close", `{"rig_id":"`+r.ID+`"}`).body, "apr-")
		approveNext("close")
		agent.do("POST /v1/tools/rig_close", `{"rig_id":"`+r.ID+`"}`).is(200)
		same(t, agent.outcomes(r), []string{"ok", "approval_required", "ok", "approval_required", "ok"})
	})

	t.Run("leaving an MCP session asks nobody", func(t *testing.T) {
		a := w.asking(t)
		session := a.agent.session()
		r := a.admin.open(`"conversation_id":"` + session[1] + `"`)
		holds(t, a.agent.do("DELETE /mcp", "", session...).refused(403, rig.Forbidden, "").Detail, "stay until they are idle")
		same(t, []any{len(a.admin.pending()), a.admin.get(r).Phase}, []any{0, rig.Ready})
	})

	t.Run("a stray space escapes no rule", func(t *testing.T) {
		a := w.asking(t)
		a.admin.setGuardrails(`{"spaces":{"prod":` + readOnly + `}}`)
		a.admin.mint(`{"name":"p","kind":"agent","space":"prod\r"}`).do("POST /v1/rigs", terminalWith("")).refused(403, rig.Forbidden, "")
	})

	t.Run("the stricter rule wins, class by class", func(t *testing.T) {
		a := w.asking(t)
		inside := a.admin.mint(`{"name":"p","kind":"human","space":"s"}`)
		r := inside.open("")
		a.admin.setGuardrails(`{"classes":{"processSpawn":"ASK"},"spaces":{"s":{"classes":{"processSpawn":"allow","networkEgress":"deny"}},"t":{}}}`)
		a.agent.act(a.rig, execTrue).asked()
		holds(t, a.agent.act(r, execTrue).refused(403, rig.Forbidden, "").Detail, "networkEgress")
		a.agent.act(r, `{"action":"write_file","path":"a","text":""}`).is(200)
		same(t, len(as[schema.Guardrails](inside.do("GET /v1/guardrails", ""), 200).Spaces), 1)
		a.admin.setGuardrails(`{"classes":{"processSpawn":"ask"},"spaces":{"s":{"classes":{"processSpawn":"allow"}}}}`)
		a.agent.act(r, execTrue).asked()
		a.admin.do("PUT /v1/guardrails", `{"classes":{"spawn":"deny"}}`).refused(400, rig.Invalid, "classes.spawn")
		a.admin.do("PUT /v1/guardrails", `{"spaces":{"s ":{}}}`).refused(400, rig.Invalid, "spaces")
	})
}

func TestGuardrailsStopABatchUnderWay(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	w.peer.scriptAct(func(context.Context, link.ActRequest, *wire.Stream) error {
		if w.admin.do("PUT /v1/guardrails", askAll).status != 200 {
			return io.ErrUnexpectedEOF
		}
		return nil
	})
	results := as[schema.BatchResult](w.agent.act(r, `{"actions":[`+execTrue+`,`+execTrue+`,`+readFile+`]}`), 200).Results
	same(t, len(w.peer.acts()), 1)
	w.admin.answer(results[1].Error.ApprovalID, approve).is(200)
	w.agent.act(r, `{"actions":[`+execTrue+`,`+readFile+`]}`).is(200)
	same(t, w.agent.outcomes(r), []string{"ok", "approval_required", "ok", "ok"})
}
