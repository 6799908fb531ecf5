package live

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"gotest.tools/v3/assert"
)

// trickle splits every header between reads.
type trickle struct{ net.Conn }

func (c trickle) Read(p []byte) (int, error) { return c.Conn.Read(p[:min(len(p), 5)]) }

func TestOnlyAFramePastTheLimitIsOversized(t *testing.T) {
	counted := make(chan int32, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var oversized atomic.Int32
		defer close(counted)
		raw, _, err := http.NewResponseController(w).Hijack()
		if !assert.Check(t, err) {
			return
		}
		defer raw.Close()
		meter := &frameMeter{Conn: trickle{raw}, oversized: func() { oversized.Add(1) }}
		conn, err := websocket.Accept(&handshakeReply{conn: raw, reads: meter, header: http.Header{}}, r, nil)
		if !assert.Check(t, err) {
			return
		}
		conn.SetReadLimit(-1)
		for {
			_, message, err := conn.Reader(context.Background())
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, message) // The next read tells of a failure.
			counted <- oversized.Load()
		}
	}))
	defer server.Close()
	conn, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the library closes it
	assert.NilError(t, err)
	defer func() { _ = conn.CloseNow() }()
	for _, step := range [][2]int32{{0, 0}, {125, 0}, {126, 0}, {65535, 0}, {65536, 0}, {maxInboundBytes, 0}, {maxInboundBytes + 1, 1}, {1, 1}} {
		assert.NilError(t, conn.Write(t.Context(), websocket.MessageBinary, make([]byte, step[0])))
		assert.Equal(t, <-counted, step[1], "after %d bytes", step[0])
	}
}
