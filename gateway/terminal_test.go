package gateway_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (u user) link(r rig.Rig, body string) schema.Link {
	u.t.Helper()
	return as[schema.Link](u.do("POST /v1/rigs/"+r.ID+"/links", body), 201)
}

func (u user) dial(url, origin string) (*websocket.Conn, reply) {
	options := &websocket.DialOptions{HTTPClient: u.client, HTTPHeader: http.Header{}}
	if origin != "" {
		options.HTTPHeader.Set("Origin", origin)
	}
	conn, response, err := websocket.Dial(u.t.Context(), url, options)
	if response == nil {
		u.t.Fatal(err)
	}
	if err != nil {
		defer response.Body.Close()
		return nil, read(u.t, response)
	}
	u.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn, reply{t: u.t, status: response.StatusCode}
}

func (u user) shell(r rig.Rig) *websocket.Conn {
	u.t.Helper()
	conn, answer := u.dial(u.link(r, `{"lane":"control"}`).URL, "")
	answer.is(101)
	expect(u.t, conn, websocket.MessageBinary, "80x24")
	return conn
}

func next(t *testing.T, conn *websocket.Conn) (websocket.MessageType, []byte, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return conn.Read(ctx)
}

func expect(t *testing.T, conn *websocket.Conn, kind websocket.MessageType, text string) {
	t.Helper()
	gotKind, data, err := next(t, conn)
	if err != nil || gotKind != kind || string(data) != text {
		t.Fatalf("got %v %q (%v), want %v %q", gotKind, data, err, kind, text)
	}
}

func expectClose(t *testing.T, conn *websocket.Conn, status websocket.StatusCode) {
	t.Helper()
	if _, data, err := next(t, conn); websocket.CloseStatus(err) != status {
		t.Fatalf("got %q (%v), want a close with %v", data, err, status)
	}
}

func say(t *testing.T, conn *websocket.Conn, kind websocket.MessageType, text string) {
	t.Helper()
	same(t, conn.Write(t.Context(), kind, []byte(text)), nil)
}

func TestTerminalLogsInputBeforeForwardingIt(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	rowsAtInput := make(chan int, 2)
	locked(w.peer, func() any { w.peer.onInput = func() { rowsAtInput <- len(w.admin.log(r)) }; return nil })
	conn, _ := w.admin.dial(w.admin.link(r, `{"lane":"control","subject":"ada"}`).URL+"&cols=100&rows=30", "")
	expect(t, conn, websocket.MessageBinary, "100x30")
	say(t, conn, websocket.MessageBinary, "hunter2\xff")
	expect(t, conn, websocket.MessageBinary, "hunter2\xff")
	same(t, receive(t, rowsAtInput), 2)
	say(t, conn, websocket.MessageText, `{"type":"resize","cols":120,"rows":40}`)
	expect(t, conn, websocket.MessageBinary, "120x40")
	say(t, conn, websocket.MessageBinary, "exit")
	expect(t, conn, websocket.MessageText, `{"type":"exit","code":7}`)
	expectClose(t, conn, websocket.StatusNormalClosure)

	log := w.admin.log(r)
	same(t, []string{log[0].Action, log[1].Action, log[1].Principal, log[1].Outcome}, []string{"terminal_open", "terminal_input", "human:ada", "ok"})
	same(t, log[1].Args["text"].(map[string]any)["length"], any(8.0))
	same(t, strings.Contains(w.stored(), "hunter2"), false)
}

func TestQueuedInputSharesRowsAndKeepsItsOrder(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	conn := w.admin.shell(r)
	same(t, w.redis.Client.Do(t.Context(), "client", "pause", 300, "write").Err(), nil)
	const keys = "abcdefghijklmnopqrstuvwxyz"
	for _, key := range keys {
		say(t, conn, websocket.MessageBinary, string(key))
	}
	var echoed []byte
	for len(echoed) < len(keys) {
		_, data, err := next(t, conn)
		same(t, err, nil)
		echoed = append(echoed, data...)
	}
	same(t, string(echoed), keys)
	same(t, len(w.admin.log(r)) < len(keys), true)
}

func TestLinksAreBoundAndExpire(t *testing.T) {
	w := newWorld(t)
	r, other := w.agent.open(""), w.agent.open("")
	links := "POST /v1/rigs/" + r.ID + "/links"
	w.agent.do(links, `{"lane":"control"}`).refused(403, rig.Forbidden, "lane")
	w.agent.do(links, `{"lane":"files"}`).refused(403, rig.Forbidden, "lane")
	w.agent.do(links, `{"lane":"watch","subject":"ada"}`).refused(403, rig.Forbidden, "subject")
	w.admin.do(links, `{"lane":"control","subject":"ada\n\u001b[2J"}`).refused(400, rig.Invalid, "subject")
	w.admin.do(links, `{"lane":"cdp"}`).refused(422, rig.Unsupported, "lane")

	try := func(url, origin string) reply { _, answer := w.admin.dial(url, origin); return answer }
	control, watch := w.admin.link(r, `{"lane":"control"}`).URL, w.admin.link(r, `{"lane":"watch"}`).URL
	try(watch, "").is(101)
	try(w.gateway.url+"/rig/terminal/"+r.ID+"?"+w.admin.link(r, `{"lane":"files"}`).Query, "").refused(403, rig.Forbidden, "")
	for _, altered := range []string{
		strings.Replace(watch, "watch", "control", 1), strings.Replace(control, r.ID, other.ID, 1),
		strings.Replace(control, "expires=", "expires=1", 1), control + "&subject=ada", strings.Split(control, "?")[0],
	} {
		try(altered, "").refused(401, rig.Unauthenticated, "")
	}
	try(control+"&cols=0", "").refused(400, rig.Invalid, "cols")
	_, query, _ := strings.Cut(control, "?")
	w.admin.do("GET /rig/terminal/"+r.ID+"?"+query, "").refused(400, rig.Invalid, "")

	try(control, w.gateway.url).is(101)
	try(control, "https://app.example").refused(403, rig.Forbidden, "")
	w.admin.do("PATCH /v1/settings", `{"embed_origins":["https://app.example"]}`).is(200)
	try(control, "https://app.example").is(101)

	brief := w.admin.link(r, `{"lane":"watch","ttl_s":1}`).URL
	eventually(t, "the link expires", func() bool { return try(brief, "").status == 401 })
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	try(control, "").refused(410, rig.RigClosed, "")
}

func TestAClientThatStopsReadingDoesNotHoldUpAStop(t *testing.T) {
	w := newWorld(t)
	conn := w.admin.shell(w.agent.open(""))
	// The echo fills every buffer on the way back, and then on the way in.
	var sent atomic.Int64
	go func() {
		for conn.Write(t.Context(), websocket.MessageBinary, make([]byte, 256<<10)) == nil {
			sent.Store(time.Now().UnixMilli())
		}
	}()
	eventually(t, "writes stall", func() bool { return sent.Load() > 0 && time.Since(time.UnixMilli(sent.Load())) > time.Second })
	receive(t, async(func() reply { w.gateway.stop(); return reply{} }))
}

func TestWhatEndsATerminal(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	conn := w.admin.shell(r)
	say(t, conn, websocket.MessageText, "ls\n")
	expectClose(t, conn, websocket.StatusPolicyViolation)

	conn = w.admin.shell(r)
	_ = conn.Write(t.Context(), websocket.MessageBinary, make([]byte, 256<<10+1))
	expectClose(t, conn, websocket.StatusMessageTooBig)

	person := w.admin.mint(`{"name":"p","kind":"human"}`)
	url := person.link(r, `{"lane":"control"}`).URL
	conn = person.shell(r)
	w.admin.do("DELETE /v1/tokens/"+person.me().ID, "").is(204)
	expectClose(t, conn, websocket.StatusPolicyViolation)
	_, answer := person.dial(url, "")
	answer.refused(401, rig.Unauthenticated, "")

	unlogged, idle := w.admin.shell(r), w.admin.shell(r)
	w.redis.Stop()
	say(t, unlogged, websocket.MessageBinary, "x")
	expectClose(t, unlogged, websocket.StatusInternalError)
	w.gateway.stop()
	expectClose(t, idle, websocket.StatusGoingAway)
}
