package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (m machine) browserBeside(t *testing.T, engine rig.Engine) machine {
	t.Helper()
	request := schema.OpenRequest{Surface: rig.SurfaceBrowser, Engine: engine, Backend: "runc", ConversationID: m.ConversationID}
	return machine{expect.OK(m.api.OpenReady(t.Context(), request, func(string) {})).In(t), m.api}
}

func (m machine) serveTitle(t *testing.T, port uint16, title string) {
	t.Helper()
	m.startServer(t, port, fmt.Sprintf(`cd $(mktemp -d); echo '<title>%s</title>' >index.html; python3 -m http.server --bind 127.0.0.1 %d`, title, port))
}

func (m machine) setDomain(t *testing.T, port uint16, domain string) {
	t.Helper()
	expect.OK(m.api.SetPort(t.Context(), m.ID, port, schema.PortChange{Domain: &domain})).In(t)
}

// visit gives all the words of a navigation that succeeds.
func (m machine) visit(t *testing.T, url string) string {
	t.Helper()
	result := expect.OK(m.act(t, "navigate", map[string]any{"url": url})).In(t)
	return strings.Join(append(result.Notes, result.Text), "\n")
}

func (m machine) wantUnreached(t *testing.T, url, why string) {
	t.Helper()
	_, err := m.act(t, "navigate", map[string]any{"url": url})
	expect.Code(t, err, rig.ActionFailed)
	expect.Text(t, fmt.Sprint(err), why)
}

func (m machine) awaitText(t *testing.T, text string) {
	t.Helper()
	expect.OK(m.act(t, "wait_for", map[string]any{"selector": "text=" + text, "timeout_ms": 30000})).In(t)
}

func (m machine) wantValue(t *testing.T, expression, value string) {
	t.Helper()
	expect.Same(t, expect.OK(m.act(t, "evaluate", map[string]any{"expression": expression})).In(t).Text, rig.Fence(value))
}

func TestDevDomainsAcrossHosts(t *testing.T) {
	t.Parallel()
	// Beside the browsers, the budget leaves no room for the terminal.
	fleet, _ := containerFleet(t, "--memory-budget", "3GB")
	browser := machine{api: fleet.Admin}.browserBeside(t, rig.Chromium)
	stranger := machine{api: fleet.Admin}.browserBeside(t, rig.Chromium)
	browser.wantUnreached(t, "http://localhost:8000", "has no terminal")

	second := expect.OK(fleet.AddShim(t.Context(), "shim-2", "--allow-backend", "runc", "--pool-size", "0")).In(t)
	t.Cleanup(func() { assert.NilError(t, second.Stop()) })
	request := schema.OpenRequest{Backend: "runc", MemoryMB: 3072, ConversationID: browser.ConversationID}
	terminal := open(t, fleet.Admin, request)
	if terminal.Host == browser.Host {
		t.Fatalf("both rigs are on %s", terminal.Host)
	}
	browser.wantUnreached(t, "http://localhost:8000", "nothing accepts connections on port 8000")
	browser.wantUnreached(t, "https://app.test", "no port of the conversation's terminal has this dev domain")
	browser.wantUnreached(t, "http://localhost:7911", "port 7911 is reserved")

	terminal.serveTitle(t, 8000, "first")
	terminal.serveTitle(t, 8001, "second")
	expect.Text(t, browser.visit(t, "http://localhost:8000"), "title: first")
	terminal.setDomain(t, 8000, "app.test")
	expect.Text(t, browser.visit(t, "https://app.test/?1"), "title: first")
	browser.wantUnreached(t, "http://app.test:9222", "port 9222 is reserved")
	terminal.setDomain(t, 8001, "app.test")
	terminal.setDomain(t, 8000, "app.localhost")
	expect.Text(t, browser.visit(t, "https://app.test/?2"), "title: second")
	expect.Text(t, browser.visit(t, "http://app.localhost"), "title: first")

	stranger.wantUnreached(t, "http://localhost:8000", "has no terminal")
	stranger.wantUnreached(t, "https://app.test", "has no terminal")
	expect.Text(t, stranger.visit(t, "https://app.localhost"), "status 502", "has no terminal")

	expect.OK(fleet.Admin.Close(t.Context(), terminal.ID)).In(t)
	browser.wantUnreached(t, "http://localhost:8000/?3", "has no terminal")
	open(t, fleet.Admin, request).serveTitle(t, 8000, "third")
	expect.Text(t, browser.visit(t, "http://localhost:8000/?4"), "title: third")

	fleet.Gateway.Kill()
	assert.NilError(t, fleet.StartGateway(t.Context()))
	expect.Text(t, browser.visit(t, "http://localhost:8000/?5"), "title: third")
}
