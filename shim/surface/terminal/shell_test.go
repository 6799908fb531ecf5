package terminal_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// window is a person's end of a shell, reached over a wire call as in the shim.
type window struct {
	*testing.T
	call   *wire.Call[int]
	screen chan []byte
	unread []byte
	hangUp context.CancelFunc
	code   int
	err    error
}

func openWindow(t *testing.T) *window {
	t.Helper()
	const method wire.Method[guest.ShellRequest, int] = "shell"
	mux := wire.Mux{}
	method.Handle(mux, func(ctx context.Context, request guest.ShellRequest, stream *wire.Stream) (int, error) {
		return common.Guest.Shell(ctx, request, stream)
	})
	near, far := net.Pipe()
	options := wire.Options{MaxMessage: 1 << 10}
	go func() { _ = mux.Serve(t.Context(), far, options) }()
	session, err := wire.NewSession(near, options)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	w := &window{T: t, screen: make(chan []byte, 1<<16), hangUp: cancel}
	if w.call, err = method.Open(ctx, session, guest.ShellRequest{Cols: 100, Rows: 30, Env: rig.Env{"GREETING": "hi"}}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(w.screen)
		w.code, w.err = w.call.Wait(func(_ wire.Channel, data []byte) error { w.screen <- data; return nil })
	}()
	return w
}

func (w *window) send(channel wire.Channel, data []byte) {
	w.Helper()
	if err := w.call.Send(channel, data); err != nil {
		w.Fatal(err)
	}
}

// enter types keys and reads the screen up to want.
func (w *window) enter(keys, want string) {
	w.Helper()
	w.send(wire.Data, []byte(keys))
	for {
		if _, after, found := bytes.Cut(w.unread, []byte(want)); found {
			w.unread = after
			return
		}
		data, open := <-w.screen
		if !open {
			w.Fatalf("the shell ended (%v) without %q: %q", w.err, want, w.unread)
		}
		w.unread = append(w.unread, data...)
	}
}

func (w *window) wait() (int, error) {
	for data := range w.screen {
		w.unread = append(w.unread, data...)
	}
	return w.code, w.err
}

func TestShell(t *testing.T) {
	w := openWindow(t)
	w.enter("shopt -q login_shell && echo $TERM $GREETING $(stty size) $(stat -c %U $(tty)) $PWD\r", "xterm-256color hi 30 100 rig /home/rig")
	w.send(wire.Resize, wire.ResizeFrame(132, 43))
	w.enter("stty size\r", "43 132")
	w.enter("sh -c 'echo $((6*7)); exec sleep 300'\r", "42")
	w.enter("\x03", "$ ")
	w.enter("echo code $?\r", "code 130")
	w.enter("sleep 100 & seq 5000; exit 9\r", "\n5000\r\n")
	if code, err := w.wait(); code != 9 || err != nil {
		t.Errorf("got %d, %v", code, err)
	}
}

func TestShellEndsWithItsInput(t *testing.T) {
	w := openWindow(t)
	w.send(wire.Data, []byte("echo $((6*7)); (exit 4)"))
	if err := w.call.CloseSend(); err != nil {
		t.Fatal(err)
	}
	if code, err := w.wait(); code != 4 || err != nil || !bytes.Contains(w.unread, []byte("42")) {
		t.Errorf("got %d, %v, %q", code, err, w.unread)
	}
}

func TestCancelHangsUp(t *testing.T) {
	w := openWindow(t)
	w.enter("nohup sleep 306 &>/dev/null & stty raw -echo; sleep 307\r", "[1]")
	u := shared(t)
	u.await("pgrep -xf 'sleep 306' && pgrep -xf 'sleep 307'")
	// Nothing reads this, so the hang-up must get past it.
	w.send(wire.Data, []byte(strings.Repeat("paste", 80_000)))
	w.hangUp()
	if _, err := w.wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	u.await("! pgrep -xf 'sleep 307'")
	u.sh("pgrep -xf 'sleep 306'")
}
