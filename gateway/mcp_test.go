package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/mcp"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

func callOf(id int, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"terminal_use","arguments":%s,"_meta":{"progressToken":"p"}}}`, id, arguments)
}

func mcpHeaders(more ...string) []string {
	return append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, more...)
}

func (u user) tell(message string, headers ...string) reply {
	return u.do("POST /mcp", message, mcpHeaders(headers...)...)
}

func (u user) session() []string {
	return []string{mcp.HeaderSession, u.tell(initialize).header.Get(mcp.HeaderSession)}
}

// lastMessage gives an answer, or the end of a stream.
func lastMessage(body string) string {
	parts := strings.Split(body, "\ndata: ")
	return parts[len(parts)-1]
}

func lastResult(t *testing.T, body string) (result sdk.CallToolResult, text string) {
	t.Helper()
	var message struct {
		Result *sdk.CallToolResult `json:"result"`
	}
	if err := json.Unmarshal([]byte(lastMessage(body)), &message); err != nil || message.Result == nil {
		t.Fatalf("no result in %q: %v", body, err)
	}
	for _, block := range message.Result.Content {
		text += block.(*sdk.TextContent).Text + "\n"
	}
	return *message.Result, text
}

func TestMCPSessionsHaveTheirOwnRigs(t *testing.T) {
	w := newWorld(t)
	other := w.agent.via(w.addGateway(w.config()))
	rigOf := func(u user, headers ...string) any {
		result, _ := lastResult(t, u.tell(callOf(1, execTrue), headers...).body)
		return result.Meta["rig_id"]
	}
	one, two := w.agent.session(), w.agent.session()
	first, second := rigOf(w.agent, one...), rigOf(w.agent, two...)
	same(t, []any{rigOf(other, one...), rigOf(other, two...), len(w.peer.held())}, []any{first, second, 2})

	named := append(w.agent.session(), "Rigs-Conversation", "kept")
	kept := rigOf(w.agent, named...)
	other.do("DELETE /mcp", "", named...).is(204)
	other.do("DELETE /mcp", "", one...).is(204)
	same(t, w.agent.get(rig.Rig{ID: first.(string)}).CloseReason, rig.ConversationEnded)
	same(t, w.agent.list("phase=ready"), []string{kept.(string), second.(string)})
	w.agent.do("DELETE /mcp", "", mcp.HeaderSession, "kept").refused(404, rig.NotFound, "")
}

// tellNamed is for a client whose set-up names its conversation.
func (u user) tellNamed(message string, headers ...string) reply {
	return u.tell(message, append(headers, "Rigs-Conversation", "named")...)
}

type bearing string

func (token bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPClientsNeverShareRigsUnawares(t *testing.T) {
	w := newWorld(t)
	for range 2 {
		transport := &sdk.StreamableClientTransport{Endpoint: w.gateway.url + "/mcp", HTTPClient: &http.Client{Transport: bearing(w.agent.token)}}
		session := must(sdk.NewClient(&sdk.Implementation{Name: "t", Version: "1"}, nil).Connect(t.Context(), transport, nil))
		t.Cleanup(func() { same(t, session.Close(), nil) })
		for range 2 {
			call := &sdk.CallToolParams{Name: "terminal_use", Arguments: map[string]string{"action": "exec", "command": "true"}}
			same(t, must(session.CallTool(t.Context(), call)).IsError, false)
		}
	}
	same(t, len(w.peer.held()), 2)

	refused, text := lastResult(t, w.agent.tell(callOf(1, execTrue)).body)
	same(t, []any{refused.IsError, len(w.peer.held())}, []any{true, 2})
	name := regexp.MustCompile(`mcp-\w+`).FindString(text)
	ran, _ := lastResult(t, w.agent.tell(callOf(2, `{"action":"exec","command":"true","conversation_id":"`+name+`"}`)).body)
	same(t, []any{ran.IsError, len(w.peer.held())}, []any{false, 3})
}

func TestMCPRefusesStrangers(t *testing.T) {
	w := newWorld(t)
	call := callOf(1, execTrue)
	w.agent.tell(call, "Origin", "https://evil.example").refused(403, rig.Forbidden, "")
	w.agent.tell(call, "Host", "evil.example").refused(403, rig.Forbidden, "")
	w.agent.tell(call, "Content-Type", "text/plain").is(415)
	w.agent.tell(call, "Mcp-Protocol-Version", "1999-01-01").is(400)
	w.agent.tell(call, "Mcp-Protocol-Version", "2026-07-28").is(400)
	w.agent.tell("["+call+"]").refused(400, rig.Invalid, "body")
	w.agent.do("GET /mcp", "").is(405)
	holds(t, w.agent.tell(strings.Replace(call, "terminal_use", "shell", 1)).body, `"code":-32602`)
	same(t, len(w.peer.opens()), 0)

	w.agent.tell(call, "Origin", w.gateway.url).is(200)
	w.admin.do("DELETE /v1/tokens/"+w.agent.me().ID, "")
	w.agent.tell(call).refused(401, rig.Unauthenticated, "")
}

func TestMCPAnswersACallAsTheSDKWould(t *testing.T) {
	w := newWorld(t)
	w.agent.tellNamed(callOf(1, execTrue))
	for version, meta := range map[string]string{
		"2025-11-25": "",
		"2026-07-28": `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},`,
	} {
		answer := func(arguments string, more ...string) (message map[string]any) {
			call := strings.Replace(callOf(1, arguments), `"progressToken"`, meta+`"progressToken"`, 1)
			headers := append([]string{"Mcp-Protocol-Version", version, "Mcp-Method", "tools/call", "Mcp-Name", "terminal_use"}, more...)
			same(t, json.Unmarshal([]byte(lastMessage(w.agent.tellNamed(call, headers...).body)), &message), nil)
			result := message["result"].(map[string]any)
			// The SDK leaves out a false.
			result["isError"] = result["isError"] == true
			same(t, result["isError"], any(arguments != execTrue))
			return message
		}
		for _, arguments := range []string{execTrue, `{"action":"exec"}`, `{"action":"exec","command":"\ud800"}`, `null`} {
			// Only the SDK reads a media range.
			same(t, answer(arguments), answer(arguments, "Accept", "application/*, text/*"))
		}
	}
}

func TestMCPReportsASlowStart(t *testing.T) {
	w := newWorld(t)
	w.peer.scriptOpen(func(context.Context, link.OpenRequest) (link.Status, error) {
		return link.Status{Revision: 2, Phase: rig.Provisioning, Detail: "building the pack"}, nil
	})
	response, err := w.agent.client.Do(w.agent.request("POST /mcp", strings.NewReader(callOf(1, execTrue)), mcpHeaders(w.agent.session()...)...))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	events := bufio.NewReader(response.Body)
	for line := ""; !strings.Contains(line, "building the pack"); {
		line = must(events.ReadString('\n'))
	}
	w.peer.status(w.agent.get(rig.Rig{ID: w.peer.held()[0].ID}), 3, rig.Ready, "")
	_, text := lastResult(t, string(must(io.ReadAll(events))))
	holds(t, text, "done")
}

func TestMCPCancellingEndsTheAction(t *testing.T) {
	w := newWorld(t)
	other, session := w.agent.via(w.addGateway(w.config())), w.agent.session()
	started, cancelled := w.peer.hang()

	answer := async(func() reply { return w.agent.tell(callOf(7, execTrue), session...) })
	receive(t, started)
	other.tell(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`, session...).is(202)
	receive(t, cancelled)
	same(t, strings.Contains(receive(t, answer).body, `"result"`), false)

	// The same id in another session is another call, which ends when its client leaves.
	response, err := w.agent.client.Do(w.agent.request("POST /mcp", strings.NewReader(callOf(7, execTrue)), mcpHeaders(w.agent.session()...)...))
	if err != nil {
		t.Fatal(err)
	}
	receive(t, started)
	holds(t, must(bufio.NewReader(response.Body).ReadString('}')), "notifications/progress")
	response.Body.Close()
	receive(t, cancelled)
	same(t, w.peer.acts()[0].Attended, true)
}

func TestMCPSaysHowToGetApproval(t *testing.T) {
	w := newWorld(t)
	w.agent.tellNamed(callOf(1, execTrue))
	w.admin.do("PUT /v1/guardrails", `{"classes":{"processSpawn":"ask"}}`).is(200)
	asked, text := lastResult(t, w.agent.tellNamed(callOf(2, execTrue)).body)
	holds(t, text, "approval_required")
	holds(t, text, "repeat this call unchanged")
	same(t, []any{asked.IsError, len(w.peer.acts())}, []any{true, 1})
}

func TestRelayOutlivesBadLinesAndEndsItsConversation(t *testing.T) {
	w := newWorld(t)
	gateway := must(client.New(w.gateway.url, w.agent.token, nil))
	defer gateway.CloseIdleConnections()
	input := "\uFEFF" + initialize + "\r\n\nnot JSON\n" + `{"jsonrpc":"2.0","id":9,"method":"nope"}` + "\n" +
		strings.Repeat("x", mcp.MaxMessageBytes+1) + "\n" + callOf(1, execTrue)
	var output strings.Builder
	same(t, mcp.Relay(t.Context(), gateway, "", strings.NewReader(input), &output), nil)
	for _, part := range []string{`"serverInfo"`, "malformed payload", `"id":9,"error":{"code":-32601`, "at most 32 MiB", `"text":"done"`} {
		holds(t, output.String(), part)
	}
	same(t, []int{len(w.peer.opens()), len(w.peer.held())}, []int{1, 0})
}
