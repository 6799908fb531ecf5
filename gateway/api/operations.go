package api

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/mcp"
	"github.com/rigs/rigs/gateway/openapi"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// operations describes every route but the console's and preflights. A test
// holds it to what Route adds.
func operations() []openapi.Group {
	return []openapi.Group{
		{Name: "Rigs", Operations: rigOperations()},
		{Name: "Actions", Operations: actionOperations()},
		{Name: "Snapshots", Operations: snapshotOperations()},
		{Name: "Profiles", Operations: profileOperations()},
		{Name: "Terminals", Operations: terminalOperations()},
		{Name: "Links", Operations: linkOperations()},
		{Name: "Guardrails", Operations: guardrailOperations()},
		{Name: "Events", Operations: eventOperations()},
		{Name: "Workspace", Operations: workspaceOperations()},
		{Name: "Operator", Operations: operatorOperations()},
	}
}

var (
	noContent = openapi.Answers{204: nil}
	upgraded  = openapi.Answers{101: nil}
	rawBytes  = openapi.Media{"application/octet-stream": nil}
)

// foreign is an object whose form another party defines.
func foreign(doc string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Description: doc, AdditionalProperties: &jsonschema.Schema{}}
}

func rigOperations() []openapi.Operation {
	return []openapi.Operation{
		{Route: "POST /v1/rigs", ID: "openRig", Summary: "Open a rig, or find the conversation's", Keyed: true, Query: openQuery{}, Body: schema.OpenRequest{}, Answers: openapi.Answers{200: rig.Rig{}, 201: rig.Rig{}}},
		{Route: "GET /v1/rigs", ID: "listRigs", Summary: "List rigs, newest first", Query: listQuery{}, Answers: openapi.OK(schema.RigList{})},
		{Route: "GET /v1/rigs/:id", ID: "getRig", Summary: "Get a rig, in any phase", Answers: openapi.OK(rig.Rig{})},
		{Route: "DELETE /v1/rigs/:id", ID: "closeRig", Summary: "Destroy a rig and its disk", Answers: openapi.OK(rig.Rig{})},
		{Route: "DELETE /v1/conversations/:id", ID: "endConversation", Summary: "Close a conversation's rigs", Answers: openapi.OK(schema.RigList{})},
		{Route: "GET /v1/rigs/:id/log", ID: "getLog", Summary: "Read the audit log, oldest first", Query: pageQuery{}, Answers: openapi.OK(schema.Log{})},
		{Route: "GET /v1/rigs/:id/recording", ID: "getRecording", Summary: "List a recording's spans, oldest first", Query: recordingQuery{}, Answers: openapi.OK(schema.Recording{})},
		{Route: "GET /v1/rigs/:id/recording/:seq", ID: "getSegment", Summary: "Get the events of a span, by its number", Answers: openapi.OK(rawBytes)},
		{Route: "DELETE /v1/rigs/:id/recording", ID: "deleteRecording", Summary: "Delete the recording of a rig that has ended", Answers: noContent},
		{Route: "GET /v1/rigs/:id/egress", ID: "getEgress", Summary: "Get the allowlist, and what was lately refused", Answers: openapi.OK(schema.EgressState{})},
		{Route: "PUT /v1/rigs/:id/egress", ID: "setEgress", Summary: "Replace the allowlist", Body: schema.Egress{}, Answers: openapi.OK(schema.EgressState{})},
		{Route: "POST /v1/rigs/:id/control", ID: "takeControl", Summary: "Take control as a person, or renew it", Access: openapi.TokenOrLink, Body: schema.TakeRequest{}, Answers: openapi.OK(rig.Rig{})},
		{Route: "DELETE /v1/rigs/:id/control", ID: "releaseControl", Summary: "Hand control back", Access: openapi.TokenOrLink, Answers: openapi.OK(rig.Rig{})},
	}
}

func actionOperations() []openapi.Operation {
	async := map[string]string{"Prefer": "With " + respondAsync + ", a single action may answer 202 at once."}
	conversation := map[string]string{schema.HeaderConversation: "The conversation whose rigs the tools use."}
	session := map[string]string{schema.HeaderConversation: conversation[schema.HeaderConversation], mcp.HeaderSession: "From the answer to initialize."}
	call, reply, message := foreign("The model's call, as it came."), foreign("The result, in the vendor's shape."), foreign("A JSON-RPC message.")
	return []openapi.Operation{
		{Route: "POST /v1/rigs/:id/actions", ID: "act", Summary: "Run an action or a batch", Keyed: true, Headers: async, Body: openapi.ActionOrBatch, Answers: openapi.Answers{
			200: openapi.Media{openapi.JSON: openapi.ResultOrBatch, schema.NDJSON: openapi.StreamLine}, 202: schema.PendingAction{},
		}},
		{Route: "GET /v1/rigs/:id/actions/:seq", ID: "getResult", Summary: "Get the result of an action that answered 202", Query: openQuery{}, Answers: openapi.Answers{200: openapi.Result, 202: schema.PendingAction{}}},
		{Route: "POST /v1/rigs/:id/dialects/anthropic", ID: "actAnthropic", Summary: "Run a tool_use block", Keyed: true, Body: call, Answers: openapi.OK(reply)},
		{Route: "POST /v1/rigs/:id/dialects/openai", ID: "actOpenAI", Summary: "Run a computer_call", Keyed: true, Body: call, Answers: openapi.OK(reply)},
		{Route: "GET /v1/tools", ID: "listTools", Summary: "Describe the tools for a model", Answers: openapi.OK(schema.ToolList{})},
		{Route: "POST /v1/tools/:name", ID: "callTool", Summary: "Call a tool", Keyed: true, Query: conversationQuery{}, Headers: conversation, Body: foreign("As the tool's input_schema says."), Answers: openapi.OK(openapi.ToolCallResult)},
		{Route: "POST /mcp", ID: "sendMCP", Summary: "Speak MCP over streamable HTTP", Query: conversationQuery{}, Headers: session, Body: message, Answers: openapi.Answers{
			200: openapi.Media{openapi.JSON: message, schema.EventStream: message}, 202: nil,
			400: openapi.Media{openapi.JSON: message, schema.ProblemJSON: schema.Problem{}, "text/plain": nil},
			404: openapi.Media{openapi.JSON: message, schema.ProblemJSON: schema.Problem{}},
			415: openapi.Media{"text/plain": nil},
		}},
		{Route: "DELETE /mcp", ID: "endMCPSession", Summary: "End an MCP session, and close its rigs", Query: conversationQuery{}, Headers: session, Answers: noContent},
	}
}

func snapshotOperations() []openapi.Operation {
	return []openapi.Operation{
		{Route: "POST /v1/rigs/:id/fork", ID: "forkRig", Summary: "Copy a running rig", Keyed: true, Body: schema.ForkRequest{}, Answers: openapi.Created(schema.RigList{})},
		{Route: "GET /v1/rigs/:id/family", ID: "listFamily", Summary: "List a rig's forks and forebears", Query: pageQuery{}, Answers: openapi.OK(schema.RigList{})},
		{Route: "POST /v1/rigs/:id/snapshots", ID: "takeSnapshot", Summary: "Save a running rig", Keyed: true, Body: schema.SnapshotRequest{}, Answers: openapi.Created(schema.Snapshot{})},
		{Route: "GET /v1/snapshots", ID: "listSnapshots", Summary: "List snapshots, newest first", Query: pageQuery{}, Answers: openapi.OK(schema.SnapshotList{})},
		{Route: "GET /v1/snapshots/:id", ID: "getSnapshot", Summary: "Get a snapshot by its id or name", Answers: openapi.OK(schema.Snapshot{})},
		{Route: "DELETE /v1/snapshots/:id", ID: "deleteSnapshot", Summary: "Delete a snapshot by its id or name", Answers: noContent},
	}
}

func terminalOperations() []openapi.Operation {
	return []openapi.Operation{
		{Route: "PUT /v1/rigs/:id/worktree", ID: "pushWorktree", Summary: "Send a working tree", Query: schema.PushQuery{}, Body: openapi.Media{"application/x-tar": nil}, Answers: openapi.OK(schema.Pushed{})},
		{Route: "GET /v1/rigs/:id/worktree/listing", ID: "listWorktree", Summary: "Get what earlier pushes brought, in CBOR", Answers: openapi.OK(rawBytes)},
		{Route: "GET /v1/rigs/:id/worktree/bundle", ID: "pullWorktree", Summary: "Get a git bundle of the rig's work", Query: schema.PullQuery{}, Answers: openapi.OK(rawBytes)},
		{Route: "GET /v1/rigs/:id/worktree/lfs", ID: "pullLFS", Summary: "Get a tar of Git LFS objects", Query: schema.LFSQuery{}, Answers: openapi.OK(rawBytes)},
		{Route: "GET /v1/rigs/:id/ports", ID: "listPorts", Summary: "List ports that are listened on or kept", Answers: openapi.OK(schema.PortList{})},
		{Route: "PUT /v1/rigs/:id/ports/:port", ID: "setPort", Summary: "Keep a port forwarded, name it or share it", Body: schema.PortChange{}, Answers: openapi.OK(schema.Port{})},
		{Route: "DELETE /v1/rigs/:id/ports/:port", ID: "releasePort", Summary: "Stop keeping a port", Answers: noContent},
		{Route: "GET /v1/rigs/:id/ports/:port/socket", ID: "connectPort", Summary: "Open a TCP connection inside a WebSocket", Answers: upgraded},
		{Route: "GET /v1/rigs/:id/previews", ID: "listPreviews", Summary: "List preview links", Answers: openapi.OK(schema.PreviewList{})},
		{Route: "DELETE /v1/rigs/:id/previews/:preview", ID: "revokePreview", Summary: "End a preview link", Answers: noContent},
	}
}

func linkOperations() []openapi.Operation {
	const link = openapi.Link
	drop := &jsonschema.Schema{Type: "object", Required: []string{"file"}, Properties: map[string]*jsonschema.Schema{
		"file": {Type: "array", Items: &jsonschema.Schema{Type: "string", Format: "binary"}}, "x": {Type: "number"}, "y": {Type: "number"},
	}}
	return []openapi.Operation{
		{Route: "POST /v1/rigs/:id/links", ID: "createLink", Summary: "Sign a link to one lane of a rig", Keyed: true, Body: schema.LinkRequest{}, Answers: openapi.Created(schema.Link{})},
		{Route: "GET /rig/terminal/:id", ID: "openTerminal", Summary: "Open a shell or the terminal feed, as a WebSocket", Access: link, Query: live.TerminalSize{}, Answers: upgraded},
		{Route: "GET /rig/stream/:id", ID: "openStream", Summary: "Open the live view, as a WebSocket", Access: link, Answers: upgraded},
		{Route: "GET /rig/cdp/:id", ID: "openCDP", Summary: "Speak the DevTools protocol, as a WebSocket", Access: link, Answers: upgraded},
		{Route: "GET /rig/clipboard/:id", ID: "readClipboard", Summary: "Read the rig's clipboard", Access: link, Query: clipboardQuery{}, Answers: openapi.OK(rig.Clipboard{})},
		{Route: "POST /rig/clipboard/:id", ID: "writeClipboard", Summary: "Write the rig's clipboard", Access: link, Body: rig.Clipboard{}, Answers: noContent},
		{Route: "GET /rig/clipboard/:id/permission", ID: "getLinkClipboardPermission", Summary: "Get what the link's person lets cross", Access: link, Answers: openapi.OK(schema.ClipboardPermission{})},
		{Route: "PATCH /rig/clipboard/:id/permission", ID: "changeLinkClipboardPermission", Summary: "Change what the link's person lets cross", Access: link, Body: schema.ClipboardChange{}, Answers: openapi.OK(schema.ClipboardPermission{})},
		{Route: "GET /rig/files/:id", ID: "getFiles", Summary: "Fetch a file, or list a browser's downloads", Access: link, Query: fileQuery{}, Answers: openapi.OK(openapi.Media{openapi.JSON: rig.DownloadsData{}, "application/octet-stream": nil})},
		{Route: "POST /rig/files/:id", ID: "dropFiles", Summary: "Drop files into the rig", Access: link, Keyed: true, Body: openapi.Media{"multipart/form-data": drop}, Answers: openapi.OK(schema.Dropped{})},
	}
}

func guardrailOperations() []openapi.Operation {
	return []openapi.Operation{
		{Route: "GET /v1/guardrails", ID: "getGuardrails", Summary: "Get the rules that bind agents", Answers: openapi.OK(schema.Guardrails{})},
		{Route: "PUT /v1/guardrails", ID: "setGuardrails", Summary: "Replace the rules, as an admin", Body: schema.Guardrails{}, Answers: openapi.OK(schema.Guardrails{})},
		{Route: "GET /v1/approvals", ID: "listApprovals", Summary: "List pending approvals", Answers: openapi.OK(schema.ApprovalList{})},
		{Route: "GET /v1/approvals/:id", ID: "getApproval", Summary: "Get an approval, or wait for its answer", Query: approvalQuery{}, Answers: openapi.OK(schema.Approval{})},
		{Route: "POST /v1/approvals/:id", ID: "answerApproval", Summary: "Approve or deny a call, as a person", Body: schema.ApprovalAnswer{}, Answers: openapi.OK(schema.Approval{})},
	}
}

func eventOperations() []openapi.Operation {
	resume := map[string]string{headerLastEventID: "Resume after this event, or with 0-0 from the oldest that is kept."}
	return []openapi.Operation{
		{Route: "GET /v1/events", ID: "streamEvents", Summary: "Follow the workspace's events", Headers: resume, Answers: openapi.OK(openapi.Media{schema.EventStream: schema.Event{}})},
		{Route: "POST /v1/webhooks", ID: "createWebhook", Summary: "Have events posted to a URL", Keyed: true, Body: schema.WebhookRequest{}, Answers: openapi.Created(schema.NewWebhook{})},
		{Route: "GET /v1/webhooks", ID: "listWebhooks", Summary: "List webhooks", Answers: openapi.OK(schema.WebhookList{})},
		{Route: "DELETE /v1/webhooks/:id", ID: "deleteWebhook", Summary: "Delete a webhook", Answers: noContent},
		{Route: "GET /v1/webhooks/:id/deliveries", ID: "listDeliveries", Summary: "List a webhook's latest attempts", Answers: openapi.OK(schema.DeliveryList{})},
	}
}

func workspaceOperations() []openapi.Operation {
	return []openapi.Operation{
		{Route: "GET /v1/me", ID: "getMe", Summary: "Describe the caller's token", Answers: openapi.OK(schema.Token{})},
		{Route: "GET /v1/me/clipboard", ID: "getClipboardPermission", Summary: "Get what a person lets cross the clipboard", Answers: openapi.OK(schema.ClipboardPermission{})},
		{Route: "PATCH /v1/me/clipboard", ID: "changeClipboardPermission", Summary: "Change what a person lets cross the clipboard", Body: schema.ClipboardChange{}, Answers: openapi.OK(schema.ClipboardPermission{})},
		{Route: "POST /v1/tokens", ID: "createToken", Summary: "Make a token", Keyed: true, Body: schema.TokenRequest{}, Answers: openapi.Created(schema.NewToken{})},
		{Route: "GET /v1/tokens", ID: "listTokens", Summary: "List tokens", Query: pageQuery{}, Answers: openapi.OK(schema.TokenList{})},
		{Route: "DELETE /v1/tokens/:id", ID: "revokeToken", Summary: "End a token and those that it made, and close the rigs that they opened", Query: revokeQuery{}, Answers: noContent},
		{Route: "GET /v1/secrets", ID: "listSecrets", Summary: "Describe secrets, without their values", Answers: openapi.OK(schema.SecretList{})},
		{Route: "POST /v1/secrets", ID: "putSecret", Summary: "Store or replace a secret", Keyed: true, Body: schema.SecretRequest{}, Answers: openapi.Answers{200: schema.Secret{}, 201: schema.Secret{}}},
		{Route: "PATCH /v1/secrets/:name", ID: "changeSecret", Summary: "Change a secret's value or grants", Body: schema.SecretChange{}, Answers: openapi.OK(schema.Secret{})},
		{Route: "DELETE /v1/secrets/:name", ID: "deleteSecret", Summary: "Delete a secret", Answers: noContent},
		{Route: "POST /v1/signins", ID: "createSignin", Summary: "Make an address that signs a person in to the console", Body: schema.SigninRequest{}, Answers: openapi.Created(schema.Signin{})},
		{Route: "POST /v1/sessions", ID: "createSession", Summary: "Trade a sign-in's code for a token", Access: openapi.Anyone, Body: schema.SessionRequest{}, Answers: openapi.Created(schema.NewToken{})},
		{Route: "DELETE /v1/sessions", ID: "endSession", Summary: "Sign out of the console", Answers: noContent},
		{Route: "GET /v1/settings", ID: "getSettings", Summary: "Get the settings", Answers: openapi.OK(schema.Settings{})},
		{Route: "PATCH /v1/settings", ID: "changeSettings", Summary: "Change the settings given", Body: schema.SettingsChange{}, Answers: openapi.OK(schema.Settings{})},
		{Route: "PUT /v1/settings", ID: "replaceSettings", Summary: "Change the settings given, and reset the rest", Body: schema.SettingsChange{}, Answers: openapi.OK(schema.Settings{})},
		{Route: "PUT /v1/images/desktop", ID: "importDesktop", Summary: "Import the image of the workspace's desktops", Query: uploadQuery{}, Body: openapi.Media{openapi.JSON: schema.DesktopImageSource{}, "application/octet-stream": nil}, Answers: openapi.OK(schema.DesktopImage{})},
		{Route: "DELETE /v1/images/desktop", ID: "resetDesktop", Summary: "Return to the default desktop image", Answers: noContent},
		{Route: "GET /v1/images/ios-bridge", ID: "listBridges", Summary: "Describe WebDriverAgent on each Mac", Answers: openapi.OK(schema.Bridges{})},
		{Route: "PUT /v1/images/ios-bridge", ID: "installBridge", Summary: "Install WebDriverAgent on each Mac", Answers: openapi.OK(schema.Bridges{})},
	}
}

func operatorOperations() []openapi.Operation {
	const operator, anyone = openapi.Operator, openapi.Anyone
	return []openapi.Operation{
		{Route: "POST /v1/workspaces", ID: "createWorkspace", Summary: "Make a workspace and its first admin's token", Access: operator, Keyed: true, Body: schema.WorkspaceRequest{}, Answers: openapi.Created(schema.NewWorkspace{})},
		{Route: "PATCH /v1/workspaces/:id", ID: "changeWorkspace", Summary: "Allow or forbid containers", Access: operator, Body: schema.WorkspaceChange{}, Answers: openapi.OK(schema.WorkspaceChange{})},
		{Route: "DELETE /v1/workspaces/:id", ID: "deleteWorkspace", Summary: "End a workspace's tokens and close its rigs", Access: operator, Answers: noContent},
		{Route: "GET /v1/workspaces/:id/limits", ID: "getLimits", Summary: "Get a workspace's limits and use", Access: operator, Answers: openapi.OK(schema.Limits{})},
		{Route: "PATCH /v1/workspaces/:id/limits", ID: "changeLimits", Summary: "Change the limits given", Access: operator, Body: schema.LimitsChange{}, Answers: openapi.OK(schema.Limits{})},
		{Route: "GET /v1/hosts", ID: "listHosts", Summary: "List the fleet", Access: operator, Answers: openapi.OK(schema.HostList{})},
		{Route: "POST /v1/hosts/:id/drain", ID: "drainHost", Summary: "Empty a host, and have it exit", Access: operator, Body: schema.DrainRequest{}, Answers: openapi.OK(schema.Host{})},
		{Route: "DELETE /v1/hosts/:id", ID: "removeHost", Summary: "Remove a host, and fail its rigs", Access: operator, Answers: noContent},
		{Route: "POST /v1/join-tokens", ID: "createJoinToken", Summary: "Make a token with which a host joins", Access: operator, Keyed: true, Body: schema.JoinTokenRequest{}, Answers: openapi.Created(schema.NewJoinToken{})},
		{Route: "GET /v1/join-tokens", ID: "listJoinTokens", Summary: "List join tokens", Access: operator, Answers: openapi.OK(schema.JoinTokenList{})},
		{Route: "DELETE /v1/join-tokens/:id", ID: "revokeJoinToken", Summary: "End a join token", Access: operator, Answers: noContent},
		{Route: "GET /metrics", ID: "getMetrics", Summary: "Get Prometheus metrics", Access: operator, Answers: openapi.OK(openapi.Media{"text/plain": nil})},
		{Route: "GET /healthz", ID: "getHealth", Summary: "Check that the process runs", Access: anyone, Answers: openapi.OK(map[string]string{})},
		{Route: "GET /readyz", ID: "getReadiness", Summary: "Check that the gateway can serve", Access: anyone, Answers: openapi.OK(map[string]string{})},
		{Route: "GET /openapi.json", ID: "getOpenAPI", Summary: "Get this document", Access: anyone, Answers: openapi.OK(foreign("OpenAPI 3.1."))},
	}
}
