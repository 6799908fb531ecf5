package chromium

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/surface/browser/engine/enginetest"
)

const attach = `Target.attachedToTarget - {"sessionId":"s","targetInfo":{"targetId":"t"}}` + "\n"

func silentSocket(t testing.TB) *engine.Socket {
	socket, err := engine.Dial(t.Context(), enginetest.Guest(t, enginetest.Silent), port, "/", func(engine.Event) {})
	assert.NilError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func tell(socket *engine.Socket, events []byte) *browser {
	b := &browser{Host: engine.Host{Events: enginetest.Deaf{}}, socket: socket, sessions: map[string]*session{}, targets: map[string]*session{}}
	listen := b.listen()
	for _, event := range enginetest.Events(events) {
		listen(event)
	}
	return b
}

func TestEventsCannotPileUp(t *testing.T) {
	b := tell(silentSocket(t), []byte(attach))
	listen, long := b.listen(), strings.Repeat("x", weighEvery)
	// Filling it through events would take seconds.
	for i := range maxKeptBytes/weighEvery - 2 {
		b.sessions["s"].contexts[contextKey{frame: fmt.Sprint(i)}] = &world{unique: long}
	}
	for i, dropped := range []bool{false, true} {
		listen(engine.Event{Method: "Network.requestWillBeSent", Session: "s", Params: fmt.Appendf(nil, `{"requestId":"%d%s","request":{"url":"http:"}}`, i, long)})
		select {
		case <-b.Done():
			assert.Assert(t, dropped, "dropped with %d bytes", b.keptBytes())
		default:
			assert.Assert(t, !dropped, "kept %d bytes", b.keptBytes())
		}
	}
}

func TestAWorldWithALongIDIsIgnored(t *testing.T) {
	events := []byte(attach)
	for _, size := range []int{maxUniqueBytes, maxUniqueBytes + 1} {
		events = fmt.Appendf(events, `Runtime.executionContextCreated s {"context":{"uniqueId":"%s","auxData":{"frameId":"%d","isDefault":true}}}`+"\n", strings.Repeat("x", size), size)
	}
	assert.Equal(t, len(tell(silentSocket(t), events).sessions["s"].contexts), 1)
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte(attach + `Target.attachedToTarget s {"sessionId":"f","targetInfo":{"targetId":"u"}}
Runtime.executionContextCreated f {"context":{"id":1,"uniqueId":"w","auxData":{"frameId":"u","isDefault":true}}}
Page.frameStartedNavigating s {"frameId":"t","loaderId":"l"}
Network.requestWillBeSent s {"requestId":"l","request":{"url":"http://a.test"},"redirectResponse":{"status":302}}
Network.loadingFailed s {"requestId":"l","errorText":"net::ERR_ABORTED"}
Page.frameNavigated s {"frame":{"id":"t","loaderId":"l","unreachableUrl":"x"}}
Runtime.consoleAPICalled s {"args":[{"type":"string","value":"a"}]}
Runtime.exceptionThrown s {"exceptionDetails":{"exception":{}}}
Browser.downloadWillBegin - {"frameId":"t"}
Inspector.targetCrashed f {}
Target.detachedFromTarget - {"sessionId":"s"}`))
	socket := silentSocket(f)
	f.Fuzz(func(t *testing.T, events []byte) {
		kept := tell(socket, events).keptBytes()
		assert.Assert(t, kept <= 16*len(events), "%d bytes of events are kept as %d", len(events), kept)
	})
}
