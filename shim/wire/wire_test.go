package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rigs/rigs/shim/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const probe Method[string, string] = "probe"

// connectTo serves handler over a pipe, and gives the caller's end.
func connectTo(t *testing.T, handler func(context.Context, string, *Stream) (string, error)) *Session {
	t.Helper()
	mux, options := Mux{}, Options{MaxMessage: 1024}
	probe.Handle(mux, handler)
	near, far := net.Pipe()
	served := make(chan error)
	go func() { served <- mux.Serve(t.Context(), far, options) }()
	session, err := NewSession(near, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		session.Close()
		if err := <-served; err == nil {
			t.Error("Serve gave no reason for ending")
		}
	})
	return session
}

func TestDataFlowsBothWays(t *testing.T) {
	session := connectTo(t, func(_ context.Context, request string, stream *Stream) (string, error) {
		_, err := io.Copy(stream, stream)
		return request + " done", err
	})
	call, err := probe.Open(t.Context(), session, "echo")
	if err != nil {
		t.Fatal(err)
	}
	sent := bytes.Repeat([]byte("0123456"), MaxDataBytes)
	go func() { _ = errors.Join(call.Send(Data, sent), call.CloseSend()) }()
	var received []byte
	result, err := call.Wait(func(_ Channel, data []byte) error {
		received = append(received, data...)
		return nil
	})
	if err != nil || result != "echo done" || !bytes.Equal(sent, received) {
		t.Errorf("got %q, %v and %d of %d bytes", result, err, len(received), len(sent))
	}
}

func TestAnEarlyErrorReachesACallerWhoIsStillSending(t *testing.T) {
	session := connectTo(t, func(context.Context, string, *Stream) (string, error) {
		return "", rig.FieldError("path", "is a folder")
	})
	call, err := probe.Open(t.Context(), session, "")
	if err == nil {
		err = call.Send(Data, make([]byte, 8*maxWindow))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := call.Wait(nil); err == nil || rig.AsError(err, "").Field != "path" {
		t.Errorf("got %v, want the handler's error", err)
	}
}

func TestCancellingReachesTheHandler(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	session := connectTo(t, func(ctx context.Context, _ string, _ *Stream) (string, error) {
		cancel()
		<-ctx.Done()
		close(cancelled)
		return "", nil
	})
	if _, err := probe.Call(ctx, session, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
	<-cancelled
}

func TestBadCallsFailAlone(t *testing.T) {
	session := connectTo(t, func(_ context.Context, request string, _ *Stream) (string, error) {
		return request + request, nil
	})
	for _, size := range []int{600, 2000} { // too large a result, then too large a request
		if _, err := probe.Call(t.Context(), session, string(make([]byte, size))); !errors.Is(err, ErrBroken) {
			t.Errorf("%d bytes: got %v, want ErrBroken", size, err)
		}
	}
	if _, err := Method[None, None]("other").Call(t.Context(), session, None{}); !rig.HasCode(err, rig.Unsupported) {
		t.Errorf("unknown method: got %v, want unsupported", err)
	}
	if got, err := probe.Call(t.Context(), session, "a"); got != "aa" {
		t.Errorf("afterwards: got %q, %v", got, err)
	}
}

// timed notes a write deadline that is set on it.
type timed struct {
	net.Conn
	set atomic.Bool
}

func (c *timed) SetWriteDeadline(at time.Time) error {
	c.set.Store(!at.IsZero())
	return c.Conn.SetWriteDeadline(at)
}

func TestASessionThatWaitsForeverLeavesNoTimer(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	conn := &timed{Conn: near}
	session, err := NewSession(conn, Options{MaxMessage: 1024})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := probe.Open(t.Context(), session, "anyone there?"); err != nil {
		t.Fatal(err)
	}
	if _, err := far.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	session.Close()
	if conn.set.Load() {
		t.Error("a deadline outlived the session")
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add(appendFrame(nil, Data, []byte("text")))
	f.Add([]byte{byte(resultFrame), 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, input []byte) {
		channel, payload, err := readFrame(bytes.NewReader(input), 64)
		if len(payload) > MaxDataBytes || channel < Data && len(payload) > 64 {
			t.Fatalf("allocated %d bytes on channel %d", len(payload), channel)
		}
		if err == nil && !bytes.HasPrefix(input, appendFrame(nil, channel, payload)) {
			t.Fatal("the frame does not encode back to its input")
		}
	})
}
