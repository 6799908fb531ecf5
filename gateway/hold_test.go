package gateway_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/hold"
)

func TestAWorkspaceFillsOnlyItsOwnRoom(t *testing.T) {
	const largest, large = 32 << 20, 100 << 10
	w := newWorld(t)
	_, neighbour := w.addWorkspace()
	own, other := w.agent.open(""), neighbour.open("")
	largeAction := `{"action":"exec","command":"true"` + strings.Repeat(" ", large) + "}"
	pad := func(size int) { locked(w.peer, func() any { w.peer.padding = size; return nil }) }
	stall := func(length int, start string) net.Conn {
		conn := must(net.Dial("tcp", strings.TrimPrefix(w.gateway.url, "http://")))
		t.Cleanup(func() { _ = conn.Close() })
		must(fmt.Fprintf(conn, "POST /v1/rigs/%s/actions HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", own.ID, w.agent.token, length, start))
		return conn
	}

	// One answer that is begun and never read, and bodies that never end, fill the room between them.
	pad(largest / 2)
	unread := stall(len(execTrue), execTrue)
	must(unread.Read(make([]byte, 1)))
	pad(0)
	start := strings.Repeat(" ", 16<<10)
	for range hold.Capacity/largest - 1 {
		stall(largest, start)
	}
	eventually(t, "a large body is refused", func() bool {
		for _, rest := range []int{4 << 20, 512 << 10, large} {
			stall(rest, start)
		}
		return w.agent.act(own, largeAction).status == 429
	})
	same(t, w.agent.act(own, execTrue).status, 200)
	same(t, neighbour.act(other, largeAction).status, 200)

	pad(large)
	if dropped := w.agent.act(own, execTrue); !strings.Contains(dropped.body, "its answer was dropped") {
		t.Errorf("a large answer: got %d %.200s", dropped.status, dropped.body)
	}
	same(t, unread.Close(), nil)
	eventually(t, "the room is free again", func() bool { return w.agent.act(own, largeAction).status == 200 })
}
