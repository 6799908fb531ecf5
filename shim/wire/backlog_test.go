package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

// guarded calls a callee that sends what the request names until it is stopped.
func guarded(t *testing.T, backlog *Backlog) *Session {
	mux := Mux{}
	probe.Handle(mux, func(_ context.Context, request string, stream *Stream) (_ string, err error) {
		for request == "blocks" && err == nil {
			err = stream.Send(Data, make([]byte, 30<<10))
		}
		for request == "crumbs" && err == nil {
			for _, crumb := range appendFrame(nil, Data, []byte("x")) {
				err = stream.write([]byte{crumb})
			}
		}
		if err == nil {
			err = stream.Send(Data, make([]byte, len(request)<<10))
		}
		return "done", err
	})
	near, far := net.Pipe()
	go func() { _ = mux.Serve(t.Context(), far, Options{MaxMessage: 1 << 20}) }()
	session, err := NewSession(near, Options{MaxMessage: 1024, Backlog: backlog})
	assert.NilError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func ignore(Channel, []byte) error { return nil }

func TestUnreadCallsStayWithinTheirBacklog(t *testing.T) {
	for request, count := range map[string]int{"blocks": 16, "crumbs": 1} {
		synctest.Test(t, func(t *testing.T) {
			backlog := &Backlog{Limit: 512 << 10}
			session := guarded(t, backlog)
			var calls []*Call[string]
			for range count {
				call, err := probe.Open(t.Context(), session, request)
				assert.NilError(t, err)
				calls = append(calls, call)
			}
			settle()
			backlog.mu.Lock()
			held := backlog.total
			backlog.mu.Unlock()
			assert.Assert(t, held > backlog.Limit/2 && held <= backlog.Limit+count*lightBytes, "%s: %d bytes", request, held)

			_, err := probe.Receive(t.Context(), session, "light", ignore)
			assert.NilError(t, err, "a small answer still passes")
			cut := 0
			for _, call := range calls {
				if _, err := call.Wait(func(Channel, []byte) error { return io.ErrShortWrite }); errors.Is(err, errBacklog) {
					cut++
				}
			}
			assert.Assert(t, cut >= max(1, count-2), "%s: %d calls were cut", request, cut)
			assert.Equal(t, backlog.total, 0)
		})
	}
}

// settle outwaits the pauses in which yamux gathers writes.
func settle() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

func TestACallThatIsReadCanPassItsBacklogManyTimes(t *testing.T) {
	session := guarded(t, &Backlog{Limit: 4 * maxWindow})
	_, err := probe.Receive(t.Context(), session, string(make([]byte, 16<<10)), ignore)
	assert.NilError(t, err)
}

func FuzzMeter(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x07\x03\x00\x00\x00\x02ax"))
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x02\xff\xff\xff\xffx"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		backlog := &Backlog{Limit: lightBytes}
		session, err := NewSession(near, Options{MaxMessage: 1024, Backlog: backlog})
		assert.NilError(t, err)
		call, err := probe.Open(t.Context(), session, "")
		assert.NilError(t, err)
		_, _ = far.Write(sent)
		_ = far.Close()
		_, _ = call.Wait(ignore)
		_ = session.Close()
		assert.Equal(t, backlog.total, 0)
	})
}
