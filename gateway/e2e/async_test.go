package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
)

// plainCaller sends requests as they are written, which the Go client does not.
type plainCaller struct{ url, token string }

type plainReply struct {
	header http.Header
	body   string
}

func (c plainCaller) want(t *testing.T, status int, route, body string, headers ...string) plainReply {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := expect.OK(http.NewRequestWithContext(t.Context(), method, c.url+path, strings.NewReader(body))).In(t)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Close = true
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	assert.NilError(t, err)
	defer response.Body.Close()
	answer := string(expect.OK(io.ReadAll(response.Body)).In(t))
	if response.StatusCode != status {
		t.Fatalf("%s gave %d, want %d: %s", route, response.StatusCode, status, answer)
	}
	return plainReply{response.Header, answer}
}

// detach gives the route of the action's result.
func (c plainCaller) detach(t *testing.T, m machine, action string, headers ...string) string {
	t.Helper()
	reply := c.want(t, 202, "POST /v1/rigs/"+m.ID+"/actions", action, append(headers, "Prefer", "handling=strict, Respond-Async")...)
	expect.Text(t, reply.header.Get("Preference-Applied"), "respond-async")
	return "GET " + reply.header.Get("Location")
}

// watchedFleet logs every request as JSON, and may post to loopback.
type watchedFleet struct {
	*stack.Fleet
	admin, agent plainCaller
}

func newWatchedFleet(t *testing.T) watchedFleet {
	watching := []string{"--log-format", "json", "--log-level", "debug", "--metrics-listen", "127.0.0.1:0"}
	fleet := stacktest.Fleet(t, binaries, stacktest.ShortDir(t), stacktest.ContainerHost(watching...)...)
	fleet.GatewayFlags = append([]string{"--egress-allow-cidr", "127.0.0.1/32", "--shutdown-grace", "1s"}, watching...)
	base := fleet.OperatorFlags()[1]
	f := watchedFleet{fleet, plainCaller{base, fleet.AdminToken}, plainCaller{base, newToken(t, fleet.Admin, "bot", schema.Agent)}}
	f.replaceGateway(t)
	return f
}

func (f watchedFleet) replaceGateway(t *testing.T) {
	f.Gateway.Kill()
	assert.NilError(t, f.StartGateway(t.Context()))
}

func TestDetachedActionsAndMonitoring(t *testing.T) {
	t.Parallel()
	f := newWatchedFleet(t)
	m := openContainer(t, f.Admin)
	t.Run("a batch and a copy", func(t *testing.T) { testAttended(t, f) })
	t.Run("a result and its webhook outlive gateways", func(t *testing.T) { testDetachedOutlivesGateways(t, f, m) })
	t.Run("who reads a result", func(t *testing.T) { testDetachedReaders(t, f, m) })
	t.Run("metrics", func(t *testing.T) { testMetricsPorts(t, f) })
	t.Run("logs", func(t *testing.T) { testLogs(t, f, m) })
}

func testDetachedOutlivesGateways(t *testing.T, f watchedFleet, m machine) {
	messages := make(chan schema.WebhookMessage, 16)
	var asked atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message schema.WebhookMessage
		if err := json.Unmarshal(expect.OK(io.ReadAll(r.Body)).Value, &message); err != nil {
			t.Error(err)
		}
		messages <- message
		if !asked.Swap(true) {
			<-r.Context().Done()
		}
	}))
	defer endpoint.Close()
	defer endpoint.CloseClientConnections()
	const slow = `{"action":"exec","command":"echo ran >>runs; until [ -e go-on ]; do sleep 0.1; done; echo finished"}`
	result := f.agent.detach(t, m, slow, "Idempotency-Key", "k")
	f.replaceGateway(t)
	var hook schema.NewWebhook
	assert.NilError(t, json.Unmarshal([]byte(f.admin.want(t, 201, "POST /v1/webhooks", `{"url":"`+endpoint.URL+`"}`).body), &hook))
	defer f.admin.want(t, 204, "DELETE /v1/webhooks/"+hook.ID, "")
	expect.Same(t, f.agent.detach(t, m, slow, "Idempotency-Key", "k"), result)
	expect.Text(t, f.agent.want(t, 202, result+"?wait=0.1", "").body, `"outcome":"pending"`)
	expect.Same(t, m.log(t)[0].Outcome, schema.OutcomePending)

	m.run(t, "touch go-on")
	// The gateway dies while the endpoint has the first attempt.
	for attempt := range 2 {
		select {
		case got := <-messages:
			expect.Same(t, fmt.Sprint(got.Type, " ", got.Data.Outcome, " ", got.Data.ResultURL), "RigActionFinished ok "+f.agent.url+result[len("GET "):])
		case <-time.After(expect.Patience):
			t.Fatalf("attempt %d never came", attempt+1)
		}
		if attempt == 0 {
			f.replaceGateway(t)
		}
	}
	expect.Text(t, f.agent.want(t, 200, result, "").body, `"stdout":"finished\n"`)
	expect.Same(t, m.run(t, "cat runs"), "ran")
	expect.Same(t, m.settledLog(t)[0].Outcome, "ok")
}

func testDetachedReaders(t *testing.T, f watchedFleet, m machine) {
	const echo = `{"action":"exec","command":"echo hello"}`
	actions := "POST /v1/rigs/" + m.ID + "/actions"
	other := plainCaller{f.agent.url, newToken(t, f.Admin, "other", schema.Agent)}
	person := plainCaller{f.agent.url, newToken(t, f.Admin, "person", schema.Human)}
	agents, persons := f.agent.detach(t, m, echo), person.detach(t, m, echo)
	expect.Text(t, f.admin.want(t, 200, agents+"?wait=60", "").body, "hello")
	expect.Text(t, person.want(t, 200, persons+"?wait=60", "").body, "hello")
	other.want(t, 404, agents, "")
	f.admin.want(t, 404, persons, "")
	f.agent.want(t, 404, persons, "")
	f.admin.want(t, 404, "GET /v1/rigs/"+m.ID+"/actions/2", "")
	f.agent.want(t, 422, f.agent.detach(t, m, `{"action":"read_file","path":"absent"}`)+"?wait=60", "")

	running := f.agent.detach(t, m, `{"action":"exec","command":"sleep 600"}`)
	m.take(t, true)
	f.agent.want(t, 409, running+"?wait=60", "")
	f.agent.want(t, 409, actions, echo, "Prefer", "respond-async")
	waiting := f.agent.detach(t, m, `{"action":"wait_for_control"}`)
	expect.Text(t, f.admin.want(t, 200, actions, echo, "Prefer", "respond-async").body, "hello")
	m.handBack(t)
	expect.Text(t, f.agent.want(t, 200, waiting+"?wait=60", "").body, `"handed_back":true`)
}

var metricsAddress = regexp.MustCompile(`"serving metrics","address":"([^"]+)"`)

func testMetricsPorts(t *testing.T, f watchedFleet) {
	scrape := func(d *stack.Daemon) string {
		private := plainCaller{url: "http://" + metricsAddress.FindStringSubmatch(d.Stderr.String())[1]}
		private.want(t, 404, "GET /v1/me", "")
		return private.want(t, 200, "GET /metrics", "").body
	}
	expect.Text(t, scrape(f.Gateway), `rigs_gateway_requests_total{method="POST",route="/v1/rigs/:id/actions",status="202"}`,
		`rigs_gateway_webhook_attempts_total{outcome="delivered"}`)
	expect.Text(t, scrape(f.Shim), `rigs_shim_actions_total{action="read_file",kind="terminal",outcome="failed"} 1`, `rigs_shim_rigs{phase="ready"} 1`)
}

func testLogs(t *testing.T, f watchedFleet, m machine) {
	const private = "never-in-a-log"
	f.admin.want(t, 201, "POST /v1/secrets", `{"name":"s","value":"`+private+`","hosts":"a.test","env":"KEY"}`)
	f.admin.want(t, 400, "POST /v1/secrets", `{"`+private+`":1}`)
	f.admin.want(t, 404, "GET /v1/rigs/"+private, "")
	f.admin.want(t, 404, "GET /"+private+"?"+private, "")
	f.admin.want(t, 422, "POST /v1/rigs/"+m.ID+"/actions", `{"action":"read_file","path":"`+private+`"}`)
	m.run(t, "echo "+private)
	var link schema.Link
	assert.NilError(t, json.Unmarshal([]byte(f.admin.want(t, 201, "POST /v1/rigs/"+m.ID+"/links", `{"lane":"watch"}`).body), &link))
	id := f.admin.want(t, 400, "GET /rig/stream/"+m.ID+"?"+link.Query, "").header.Get("X-Request-ID")
	expect.Eventually(t, "the last request is logged", func() bool {
		return strings.Contains(f.Gateway.Stderr.String(), `"request_id":"`+id+`","method":"GET","route":"/rig/stream/:id","status":400`)
	})

	logs := f.Gateway.Stderr.String() + f.Shim.Stderr.String()
	for line := range strings.Lines(logs) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	tail := func(secret string) string { return secret[len(secret)-16:] }
	for _, secret := range []string{private, expect.OK(url.ParseQuery(link.Query)).In(t).Get("signature"), tail(f.admin.token), tail(f.agent.token), f.OperatorFlags()[3]} {
		if strings.Contains(logs, secret) {
			t.Errorf("the logs hold %s:\n%s", secret, logs)
		}
	}
}
