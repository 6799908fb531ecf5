package engine

import (
	"bytes"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzDeliver(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"result":{}}`, `{"type":"success","id":1,"result":1}`, `{"id":1,"error":"gone","message":"m"}`,
		`{"id":1,"error":{"message":"m"}}`, `{"method":"Page.x","params":{"a":[1,2]},"sessionId":"s"}`, `{"params":{},"method":"m"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var event Event
		reply := &Reply{done: make(chan struct{})}
		s := &Socket{waiting: map[int64]*Reply{1: reply}, onEvent: func(e Event) { event = e }}
		buffer := bytes.Clone(message)
		_ = s.deliver(buffer) // An error would only end the socket.
		clear(buffer)         // The next message is read into it.
		assert.Assert(t, bytes.Contains(message, event.Params) && bytes.Contains(message, reply.result))
		assert.Assert(t, event.Method == "" || len(s.waiting) == 1, "an event answered a call")
	})
}
