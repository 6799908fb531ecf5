package mcp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/tools"
	"github.com/rigs/rigs/shim/rig"
)

const (
	methodCall = "tools/call"
	// sessionless is the first version of the protocol in which each request
	// states its version, in its headers and its body alike.
	sessionless = "2026-07-28"
	// maxIDBytes bounds what every report of progress repeats.
	maxIDBytes = 1024
)

var versions = sdk.SupportedProtocolVersions()

// Message is as much of a client's message as routes it.
type Message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		RequestID jsontext.Value `json:"requestId"`
		Meta      struct {
			ProgressToken jsontext.Value `json:"progressToken"`
			Version       string         `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// Parse gives the zero Message for what only the SDK can find words for. It
// leaves faults in a tool's arguments for the tool to name.
func Parse(body []byte) (*Message, error) {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return &Message{}, rig.FieldError("body", "must be one JSON-RPC message, not a batch")
	}
	var m Message
	if json.Unmarshal(body, &m, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		m = Message{}
	}
	return &m, nil
}

func isID(value jsontext.Value) bool {
	return (value.Kind() == '"' || value.Kind() == '0') && len(value) <= maxIDBytes
}

// Initializes reports whether the message begins a session.
func (m *Message) Initializes() bool { return m.Method == "initialize" }

// Discovers reports whether the message asks for a version that has no sessions.
func (m *Message) Discovers() bool { return m.Method == "server/discover" && isID(m.ID) }

// DemandSession answers as a server older than that would, so that the client
// falls back to a session, which keeps its rigs apart from other clients'.
func (m *Message) DemandSession() []byte {
	const text = "MCP " + sessionless + " has no sessions, so name a conversation with ?conversation_id= in the address, or initialize"
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, m.ID, jsonrpc.CodeMethodNotFound, text)
}

// Cancels gives the id of the request that the message cancels, if any.
func (m *Message) Cancels() string {
	if m.Method != "notifications/cancelled" || m.ID != nil {
		return ""
	}
	return string(m.Params.RequestID)
}

// IsCall reports whether the message, with these headers, is a call to a tool
// that the SDK would find no fault with.
func (m *Message) IsCall(header func(name string) string) bool {
	if m.Version != "2.0" || m.Method != methodCall || !isID(m.ID) || !tools.Exists(m.Params.Name) {
		return false
	}
	accept, version, meta := header("Accept"), header(headerVersion), m.Params.Meta
	if !strings.HasPrefix(header("Content-Type"), "application/json") ||
		!strings.Contains(accept, schema.EventStream) && !strings.Contains(accept, "*/*") ||
		version != "" && !slices.Contains(versions, version) {
		return false
	}
	if version < sessionless {
		return meta.Version == ""
	}
	return meta.Version == version && meta.Capabilities.Kind() == '{' && header(headerMethod) == m.Method && header(headerName) == m.Params.Name
}
