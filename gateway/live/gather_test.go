package live

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// The client waits for each echo, so a frame that is held back stalls the test.
func TestMessageOfAnyLengthArrivesAtOnce(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer raw.Close()
		conn, err := websocket.Accept(&handshakeReply{conn: raw, reads: raw, header: http.Header{}}, r, nil)
		if err == nil {
			conn.SetReadLimit(-1)
		}
		for err == nil {
			var message []byte
			if _, message, err = conn.Read(ctx); err == nil {
				err = conn.Write(ctx, websocket.MessageBinary, message)
			}
		}
	}))
	defer server.Close()
	conn, _, err := websocket.Dial(ctx, server.URL, nil) //nolint:bodyclose // the library owns it
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)

	noise := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	lengths := []int{len(noise), 1<<16 - 1, 1 << 16}
	for length := range 4 * headBytes {
		lengths = append(lengths, length)
	}
	for _, length := range lengths {
		if err := conn.Write(ctx, websocket.MessageBinary, noise[:length]); err != nil {
			t.Fatal(err)
		}
		if _, got, err := conn.Read(ctx); err != nil || !bytes.Equal(got, noise[:length]) {
			t.Fatalf("%d bytes came back as %d others: %v", length, len(got), err)
		}
	}
}
