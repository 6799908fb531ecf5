package cdp

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/surface/browser/engine/enginetest"
)

func TestALongIdentifierIsNotKept(t *testing.T) {
	for size, kept := range map[int]int{maxIDBytes: 1, maxIDBytes + 1: 0} {
		r := &Relay{lastID: maxID, errands: map[int]errand{}}
		sent, err := r.noteInitLocked(Command{ID: 1, Method: addInit})
		assert.NilError(t, err)
		r.finishErrandLocked(message{ID: sent.ID, data: fmt.Appendf(nil, `{"result":{"identifier":"%0*d"}}`, size, 0)})
		assert.Equal(t, len(r.inits), kept)
	}
}

// FuzzHiddenScriptsHearNothing routes a browser's messages, one a line.
func FuzzHiddenScriptsHearNothing(f *testing.F) {
	f.Add([]byte(`{"method":"Target.attachedToTarget","params":{"sessionId":"s","waitingForDebugger":true,"targetInfo":{"type":"page"}}}
{"method":"Runtime.executionContextCreated","sessionId":"s","params":{"context":{"id":1}}}
{"method":"Page.lifecycleEvent","sessionId":"s","params":{"frameId":"f","name":"load"}}
{"method":"Fetch.requestPaused","sessionId":"s","params":{"requestId":"r"}}
{"id":7,"result":{}}
{"method":"Target.detachedFromTarget","params":{"sessionId":"s"}}`))
	g := enginetest.Guest(f, enginetest.Silent)
	f.Fuzz(func(t *testing.T, messages []byte) {
		conn, err := engine.Open(t.Context(), g, 9222, "/")
		assert.NilError(t, err)
		r := NewRelay(conn, func(context.Context, Tab) {})
		defer r.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		for line := range bytes.Lines(messages) {
			if m, err := parseMessage(line); err == nil {
				_, _ = r.routeLocked(m) // An error would only end the relay.
			}
		}
		assert.Equal(t, len(r.outbox), 0)
	})
}
