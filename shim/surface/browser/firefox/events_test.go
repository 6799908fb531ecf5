package firefox

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/surface/browser/engine/enginetest"
)

func tell(events []byte) *browser {
	b := &browser{events: enginetest.Deaf{}, tabOf: map[string]string{}, promptDefault: map[string]string{}, requests: map[hop]*request{}}
	for _, event := range enginetest.Events(events) {
		b.receive(event)
	}
	return b
}

func TestEventsCannotPileUp(t *testing.T) {
	const opened = "browsingContext.contextCreated - {\"context\":\"%v\"}\n"
	long := strings.Repeat("x", maxIDBytes+1)
	events := fmt.Appendf(nil, opened, long)
	for i := range maxContexts + 1 {
		events = fmt.Appendf(events, opened, i)
	}
	b := tell(events)
	assert.Equal(t, len(b.tabOf), maxContexts)
	assert.Equal(t, b.owner(long), "")
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte(`browsingContext.contextCreated - {"context":"t","children":[{"context":"f"}]}
browsingContext.userPromptOpened - {"context":"f","defaultValue":"d"}
log.entryAdded - {"source":{"context":"t"},"args":[{"type":"object","value":[["k",{"type":"array","value":[{"type":"number","value":1}]}]]}]}
network.beforeRequestSent - {"context":"f","request":{"request":"r"}}
network.fetchError - {"context":"f","request":{"request":"r"},"errorText":"e"}
network.beforeRequestSent - {"context":"t","request":{"request":"q"}}
browsingContext.contextDestroyed - {"context":"f"}`))
	f.Fuzz(func(t *testing.T, events []byte) {
		b := tell(events)
		for _, r := range b.requests {
			_, known := b.tabOf[r.context]
			assert.Assert(t, known, "a request outlives its context %q", r.context)
		}
	})
}
