package wsstream

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"gotest.tools/v3/assert"
)

// readAfter gives all that a stream reads from a peer that does as send says.
func readAfter(t *testing.T, send func(peer *websocket.Conn)) ([]byte, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peer, err := websocket.Accept(w, r, nil); err == nil {
			send(peer)
			_ = peer.CloseNow()
		}
	}))
	defer server.Close()
	socket, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the library owns it
	assert.NilError(t, err)
	defer func() { _ = socket.CloseNow() }()
	return io.ReadAll(newStream(socket, func(error) {}))
}

func TestMessagesAreOneStreamUntilTheEnd(t *testing.T) {
	parts := [][]byte{[]byte("short"), nil, bytes.Repeat([]byte("long"), 32<<10), []byte("last")}
	got, err := readAfter(t, func(peer *websocket.Conn) {
		s := &stream{socket: peer}
		for _, part := range parts {
			_, _ = s.Write(part)
		}
		_ = s.CloseWrite()
	})
	assert.NilError(t, err)
	assert.Equal(t, string(got), string(bytes.Join(parts, nil)))
}

func TestACutInsideAMessageIsNoEnd(t *testing.T) {
	_, err := readAfter(t, func(peer *websocket.Conn) {
		if message, err := peer.Writer(context.Background(), websocket.MessageBinary); err == nil {
			_, _ = message.Write(make([]byte, 10_000))
		}
	})
	assert.ErrorContains(t, err, "read socket")
}
