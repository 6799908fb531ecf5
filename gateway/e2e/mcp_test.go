package e2e

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const mcpClientDir = "testdata/mcp"

// runAgent runs a program that finds rig on its PATH and the MCP client in its folder.
func runAgent(t *testing.T, env []string, argv ...string) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(mcpClientDir, "node_modules")); err != nil {
		t.Fatalf("%v; run `npm ci` in gateway/e2e/%s, as `make test` does", err, mcpClientDir)
	}
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = mcpClientDir
	cmd.Env = append(append(stack.Environ(), "PATH="+string(binaries)+":"+os.Getenv("PATH")), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s (`make setup` installs it): %v\n%s", argv[0], err, output)
	}
	return string(output)
}

// alternate gives the address of a proxy that sends each request to the next of
// a fleet's gateway and a new one.
func alternate(t *testing.T, fleet *stack.Fleet) string {
	second, _, err := fleet.AddGateway(t.Context())
	assert.NilError(t, err)
	t.Cleanup(func() { assert.NilError(t, second.Stop()) })
	var announced struct {
		URL string `json:"url"`
	}
	assert.NilError(t, json.Unmarshal([]byte(second.Stdout.String()), &announced))
	gateways := []*url.URL{expect.OK(url.Parse(fleet.URL())).In(t), expect.OK(url.Parse(announced.URL)).In(t)}
	var requests atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(gateways[requests.Add(1)%2]) }})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestOfficialMCPClientCompletesTasks(t *testing.T) {
	t.Parallel()
	fleet := stacktest.Fleet(t, binaries, stacktest.ShortDir(t), stacktest.ContainerHost()...)
	agent := expect.OK(fleet.Admin.CreateToken(t.Context(), schema.TokenRequest{Name: "agent", Kind: schema.Agent})).In(t)
	env := []string{"RIG_URL=" + alternate(t, fleet), "RIG_TOKEN=" + agent.Secret}

	for _, run := range []struct {
		transport, era, tasks string
		// leaves is how many rigs outlive the client, which has no session to end.
		leaves int
	}{
		{"http", "legacy", "terminal browser desktop", 0},
		{"stdio", "modern", "terminal browser desktop", 0},
		{"stdio", "legacy", "terminal", 0},
		{"http", "modern", "terminal", 1},
	} {
		t.Run(run.transport+" "+run.era, func(t *testing.T) {
			tasks := strings.Fields(run.tasks)
			output := runAgent(t, env, append([]string{"node", "tasks.js", run.transport, run.era}, tasks...)...)
			expect.Same(t, output, strings.Join(tasks, " done\n")+" done\n")
			open := expect.OK(client.Collect(fleet.Admin.Rigs(t.Context(), client.Filter{Phases: []rig.Phase{rig.Ready}}))).In(t)
			expect.Same(t, len(open), run.leaves)
		})
	}
}

// launchConfigured is what an MCP client does with its settings file.
const launchConfigured = `
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
const client = new Client({ name: "docs", version: "1" });
await client.connect(new StdioClientTransport({ ...JSON.parse(process.argv[1]).mcpServers.rigs, env: process.env }));
const { content } = await client.callTool({ name: "terminal_use", arguments: { action: "exec", command: "uname" } });
console.log(content.at(-1).text);
await client.close();`

func TestSnippetsForAgentsRun(t *testing.T) {
	t.Parallel()
	page := string(expect.OK(os.ReadFile("../../docs/agents.md")).In(t))
	snippets := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(page, -1)
	t.Cleanup(func() {
		for _, name := range []string{"curl", "python", "typescript"} {
			for _, row := range expect.OK(client.Collect(shared.Admin.Rigs(context.WithoutCancel(t.Context()), client.Filter{ConversationID: name}))).In(t) {
				closeLater(t, row.ID)
			}
		}
	})
	var languages []string
	exports := ""
	for _, snippet := range snippets {
		language, code := snippet[1], snippet[2]
		languages = append(languages, language)
		if strings.Contains(code, "export RIG_URL") {
			exports = code
			continue
		}
		argv := map[string][]string{
			"json":   {"node", "--input-type=module", "-e", launchConfigured, code},
			"sh":     {"bash", "-ec", code},
			"python": {"python3", "-c", code},
			"ts":     {"node", "--input-type=module", "-e", code},
		}[language]
		shell := []string{"bash", "-ec", exports + `exec "$@"`, "snippet"}
		expect.Text(t, runAgent(t, []string{"RIG_DATA_DIR=" + shared.DataDir}, append(shell, argv...)...), "Linux")
	}
	expect.Same(t, languages, []string{"json", "sh", "sh", "python", "ts"})
}
