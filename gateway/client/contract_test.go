package client_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

type object = map[string]any

// The proxy of TestMain checks each answer. These calls cover every form of data
// but a phone's.
func TestRealResultsKeepTheContract(t *testing.T) {
	ctx, rigs := t.Context(), must(client.New(served.URL, served.AgentToken, nil))
	open := func(surface rig.Surface) (string, func(verb string, args any) object) {
		id := must(rigs.OpenReady(ctx, schema.OpenRequest{Surface: surface, ConversationID: "contract"}, nil)).ID
		return id, func(verb string, args any) object {
			t.Helper()
			data, _, err := client.Do[object](ctx, rigs, id, verb, args)
			assert.NilError(t, err)
			return data
		}
	}
	defer func() { must(rigs.EndConversation(ctx, "contract")) }()
	corner := rig.ZoomArgs{Region: rig.Region{To: rig.Point{X: 40, Y: 30}}}

	desktopID, desktop := open(rig.SurfaceComputer)
	desktop("zoom", corner)
	desktop("left_click", rig.LeftClickArgs{})
	desktop("cursor_position", nil)
	desktop("clipboard_read", rig.SelectionReadArgs{})

	_, terminal := open(schema.SurfaceTerminal)
	terminal("exec", rig.ExecArgs{Command: `printf '\377' | tee bytes`})
	terminal("read_file", rig.ReadFileArgs{Path: "bytes"})
	terminal("copy_file", rig.CopyFileArgs{Path: "bytes", ToRig: desktopID})
	process := terminal("exec", rig.ExecArgs{Command: "sleep 600", Background: true})
	terminal("process_output", process)
	terminal("process_kill", process)
	terminal("wait_for_control", object{"timeout_s": 0})

	_, browser := open(rig.SurfaceBrowser)
	browser("tab", rig.TabArgs{New: true})
	browser("evaluate", rig.EvaluateArgs{Expression: `document.body.innerHTML = "<p style='height: 300vh'>text"`})
	browser("extract", rig.ExtractArgs{})
	browser("scroll", rig.BrowserScrollArgs{DY: new(100)})
	browser("zoom", rig.BrowserZoomArgs{ZoomArgs: corner})
	for _, verb := range []string{"screenshot", "tabs", "downloads"} {
		browser(verb, nil)
	}

	var called schema.ToolResult
	assert.NilError(t, json.Unmarshal(must(rigs.CallTool(ctx, "contract", must(rigs.Tools(ctx)).Tools[0].Name, []byte(`{"action":"wait_for_control","timeout_s":0}`))), &called))
	if called.RigID == "" || called.Action != "wait_for_control" {
		t.Errorf("the tool answered %+v", called)
	}
}

func TestManagingAWorkspace(t *testing.T) {
	ctx, operator := t.Context(), must(client.New(served.URL, served.OperatorToken, nil))
	workspace := must(operator.CreateWorkspace(ctx, "managed"))
	admin := operator.WithToken(workspace.AdminToken)
	want := func(what string, holds bool) {
		t.Helper()
		if !holds {
			t.Errorf("want %s", what)
		}
	}

	must(operator.ChangeLimits(ctx, workspace.ID, schema.LimitsChange{Rigs: new(3)}))
	want("the new limit", must(operator.Limits(ctx, workspace.ID)).Rigs == 3)
	must(admin.ChangeSettings(ctx, schema.SettingsChange{LogCommands: new(true)}))
	want("the new setting", must(admin.Settings(ctx)).LogCommands)
	want("the default again", !must(admin.ReplaceSettings(ctx, schema.SettingsChange{})).LogCommands)

	token := must(admin.CreateToken(ctx, schema.TokenRequest{Name: "bot", Kind: schema.Agent}))
	want("two tokens", len(must(client.Collect(admin.Tokens(ctx)))) == 2)
	assert.NilError(t, admin.RevokeToken(ctx, token.ID))
	assert.NilError(t, admin.RetireToken(ctx, must(admin.CreateToken(ctx, schema.TokenRequest{Name: "old", Kind: schema.Agent})).ID))
	want("one token", len(must(client.Collect(admin.Tokens(ctx)))) == 1)

	hook := must(admin.CreateWebhook(ctx, schema.WebhookRequest{URL: "https://hooks.test/"}))
	want("the webhook", must(admin.Webhooks(ctx)).Webhooks[0].ID == hook.ID)
	want("no deliveries", len(must(admin.Deliveries(ctx, hook.ID)).Deliveries) == 0)
	assert.NilError(t, admin.DeleteWebhook(ctx, hook.ID))
	want("no webhook", len(must(admin.Webhooks(ctx)).Webhooks) == 0)

	assert.NilError(t, operator.DeleteWorkspace(ctx, workspace.ID))
	_, err := admin.Me(ctx)
	want("the token to end", rig.HasCode(err, rig.Unauthenticated))
}

func TestTheManualShowsTheExampleThatRuns(t *testing.T) {
	shown := regexp.MustCompile("(?s)```go\n(.+?)```").FindSubmatch(must(os.ReadFile("../../docs/client.md")))[1]
	if source := strings.ReplaceAll(string(must(os.ReadFile("example_test.go"))), "\n\t", "\n"); !strings.Contains(source, string(shown)) {
		t.Errorf("example_test.go lacks:\n%s", shown)
	}
}

func TestTheClientImportsNoServer(t *testing.T) {
	packages := strings.Fields(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())))
	heavy := regexp.MustCompile(`fiber|fasthttp|redis|gvisor|aws|prometheus|klauspost|rigs/shim/guest`)
	if found := slices.DeleteFunc(packages, func(name string) bool { return !heavy.MatchString(name) }); len(found) > 0 {
		t.Errorf("the client imports %s", found)
	}
}
