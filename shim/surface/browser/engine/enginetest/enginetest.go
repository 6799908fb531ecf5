// Package enginetest gives engines a guest whose browser says what a test wants.
package enginetest

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/coder/websocket"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/tunnel"
	"github.com/rigs/rigs/shim/wire"
)

// Guest gives a guest on whose every port a browser sends opening, and then what
// reply gives for each command, unless that is empty.
func Guest(t testing.TB, reply func(command []byte) string, opening ...string) *guest.Client {
	t.Helper()
	return Serving(t, browser{reply, opening})
}

// Serving gives a guest on whose every port handler answers.
func Serving(t testing.TB, handler http.Handler) *guest.Client {
	t.Helper()
	address := &net.UnixAddr{Net: "unix", Name: filepath.Join(t.TempDir(), "s")}
	listener, err := net.ListenUnix("unix", address)
	assert.NilError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, handler) }()

	mux := wire.Mux{}
	guest.HelloMethod.Handle(mux, func(context.Context, guest.Hello, *wire.Stream) (wire.None, error) { return wire.None{}, nil })
	guest.RelayMethod.Handle(mux, func(ctx context.Context, _ uint16, stream *wire.Stream) (wire.None, error) {
		conn, err := net.DialUnix("unix", nil, address)
		if err == nil {
			err = tunnel.Serve(ctx, stream, conn)
		}
		return wire.None{}, err
	})
	client, err := guest.Claim(t.Context(), func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _ = mux.Serve(t.Context(), far, wire.Options{MaxMessage: guest.MaxRequestBytes}) }()
		return near, nil
	})
	assert.NilError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Silent answers no command.
func Silent([]byte) string { return "" }

type browser struct {
	reply   func(command []byte) string
	opening []string
}

func (b browser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // It may have closed already.
	conn.SetReadLimit(-1)
	say := func(message string) {
		if message != "" {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(message)) // The next read fails too.
		}
	}
	for _, message := range b.opening {
		say(message)
	}
	for {
		_, command, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		say(b.reply(command))
	}
}

// Events reads a fuzzer's input as lines of a method, a session and parameters.
func Events(input []byte) (events []engine.Event) {
	for line := range bytes.Lines(input) {
		if parts := bytes.SplitN(line, []byte(" "), 3); len(parts) == 3 {
			events = append(events, engine.Event{Method: string(parts[0]), Session: string(parts[1]), Params: parts[2]})
		}
	}
	return events
}

// Deaf is an engine.Events that keeps nothing.
type Deaf struct{}

//revive:disable:exported

func (Deaf) TabOpened(string)                   {}
func (Deaf) TabClosed(string)                   {}
func (Deaf) Crashed(string)                     {}
func (Deaf) DialogOpened(string, engine.Dialog) {}
func (Deaf) DialogClosed(string)                {}
func (Deaf) Logged(string, engine.Message)      {}
func (Deaf) Requested(string, engine.Request)   {}
func (Deaf) DownloadStarted(_, _ string)        {}
func (Deaf) DownloadEnded(_, _ string)          {}
