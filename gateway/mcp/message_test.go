package mcp

import "testing"

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"rig_open","arguments":{},"_meta":{"progressToken":"p"}}}`))
	f.Add([]byte(`{"method":"notifications/cancelled","params":{"requestId":"a"}}`))
	headers := map[string]string{"Content-Type": "application/json", "Accept": "*/*"}
	f.Fuzz(func(t *testing.T, body []byte) {
		m, _ := Parse(body)
		if !m.IsCall(func(name string) string { return headers[name] }) {
			return
		}
		// The id is spliced into the answer as it is.
		if id := m.ID.Clone(); id.Compact() != nil || len(m.ID) > maxIDBytes || m.Cancels() != "" {
			t.Errorf("took a call with the id %q", m.ID)
		}
	})
}
