package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// server sends what is written to its pipe, and never closes by itself.
type server struct{ *io.PipeReader }

func (server) Write(p []byte) (int, error) { return len(p), nil }
func (server) CloseWrite() error           { return nil }

// connect gives a connection to a server, what feeds that, and the call's transport.
func connect(t *testing.T) (*Conn, *io.PipeWriter, net.Conn) {
	const method wire.Method[wire.None, wire.None] = "dial"
	options, mux := wire.Options{MaxMessage: 1 << 10}, wire.Mux{}
	output, feed := io.Pipe()
	method.Handle(mux, func(ctx context.Context, _ wire.None, stream *wire.Stream) (wire.None, error) {
		return wire.None{}, Serve(ctx, stream, server{output})
	})
	near, far := net.Pipe()
	go func() { _ = mux.Serve(t.Context(), far, options) }()
	session, err := wire.NewSession(near, options)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := Open(t.Context(), session, method, wire.None{})
	if err != nil {
		t.Fatal(err)
	}
	return conn, feed, far
}

func TestOnlyAnOrderlyEndReadsAsOne(t *testing.T) {
	for name, end := range map[string]func(*io.PipeWriter, net.Conn) error{
		"closed":    func(feed *io.PipeWriter, _ net.Conn) error { return feed.Close() },
		"reset":     func(feed *io.PipeWriter, _ net.Conn) error { return feed.CloseWithError(errors.New("reset")) },
		"link lost": func(_ *io.PipeWriter, transport net.Conn) error { return transport.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, feed, transport := connect(t)
			_ = end(feed, transport)
			if _, err := io.ReadAll(conn); (err == nil) != (name == "closed") {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestHalfClosedConnectionLastsOnlyWhileItMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, feed, _ := connect(t)
		time.Sleep(time.Hour)
		_ = conn.CloseWrite()
		go func() {
			for range 10 {
				time.Sleep(halfOpenLimit - time.Second)
				_, _ = feed.Write([]byte("x"))
			}
		}()
		if got, err := io.ReadAll(conn); len(got) != 10 || !rig.HasCode(err, rig.ActionFailed) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
