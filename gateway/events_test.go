package gateway_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// events gives a channel that closes when the stream ends.
func (u user) events(headers ...string) <-chan schema.Event {
	u.t.Helper()
	response := must(u.client.Do(u.request("GET /v1/events", nil, headers...))) //nolint:bodyclose // The reader closes it.
	same(u.t, response.Header.Get("Content-Type"), schema.EventStream)
	events := make(chan schema.Event, 1000)
	go func() {
		defer close(events)
		defer response.Body.Close()
		fields := map[string]string{}
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if name, value, ok := strings.Cut(lines.Text(), ": "); ok {
				fields[name] = value
				continue
			}
			var event schema.Event
			if json.Unmarshal([]byte(fields["data"]), &event) == nil && event.ID == fields["id"] && string(event.Type) == fields["event"] {
				events <- event
			}
			clear(fields)
		}
	}()
	return events
}

func brief(e schema.Event) string {
	return fmt.Sprintf("%s %s %s by=%s holder=%s %s", e.RigID, e.Type, e.Change, e.By, controller(rig.Rig{Controller: e.Controller}), e.Reason)
}

func TestEventsFollowReachAndResume(t *testing.T) {
	w := newWorld(t)
	second := w.addGateway(w.config())
	narrow := w.admin.mint(`{"name":"narrow","kind":"agent","conversation_id":"own"}`)
	_, stranger := w.addWorkspace()
	all, few, foreign := w.admin.via(second).events(), narrow.events(), stranger.events()
	r, own := w.agent.open(""), narrow.open("")
	w.agent.act(r, `{"action":"request_control","reason":"a\n\ndata: b"}`).is(200)
	w.admin.take(r, "").is(200)
	w.admin.release(r).is(200)
	for range 2 {
		narrow.do("DELETE /v1/rigs/"+own.ID, "").is(200)
	}
	want := []string{
		r.ID + " RigControlRequested  by=agent:bot holder= a\n\ndata: b",
		r.ID + " RigControlChanged taken by=human:admin holder=human:admin ",
		r.ID + " RigControlChanged handed_back by=human:admin holder= ",
		own.ID + " RigClosedEvent  by= holder= requested",
	}
	first := receive(t, all)
	resumed := w.admin.events("Last-Event-ID", first.ID)
	same(t, brief(first), want[0])
	for _, line := range want[1:] {
		same(t, brief(receive(t, all)), line)
		same(t, brief(receive(t, resumed)), line)
	}
	same(t, brief(receive(t, few)), want[3])

	w.admin.do("DELETE /v1/tokens/"+narrow.me().ID, "").is(204)
	same(t, receive(t, few), schema.Event{})
	same(t, len(all)+len(foreign), 0)
	same(t, receive(t, w.admin.events("Last-Event-ID", "1-0")).Type, schema.EventsMissed)
	w.admin.do("GET /v1/events", "", "Last-Event-ID", "soon").refused(400, rig.Invalid, "Last-Event-ID")
}

func TestAListenerResumesWhileTheSharedReaderIsStalled(t *testing.T) {
	w := newWorld(t)
	r, earlier := w.agent.open(""), w.admin.events()
	w.admin.take(r, "").is(200)
	first := receive(t, earlier)
	same(t, w.redis.Client.Do(t.Context(), "acl", "setuser", "default", "-xread").Err(), nil)
	w.admin.release(r).is(200) // A read that was under way can still bring this one.
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	resumed := w.admin.events("Last-Event-ID", first.ID)
	same(t, receive(t, resumed).Type, schema.RigControlChanged)
	same(t, receive(t, resumed).Type, schema.RigClosedEvent)
}

func TestListenersShareOneReaderAndCatchUp(t *testing.T) {
	w := newWorld(t)
	r := w.agent.open("")
	var listeners []<-chan schema.Event
	for range 30 {
		listeners = append(listeners, w.admin.events())
	}
	db := redis.NewClient(must(redis.ParseURL(w.redis.URL)))
	defer db.Close()
	eventually(t, "one connection reads events", func() bool { return strings.Count(db.ClientList(t.Context()).Val(), "cmd=xread") == 1 })

	const requests = 300
	for n := range requests {
		w.agent.act(r, fmt.Sprintf(`{"action":"request_control","reason":"%d"}`, n)).is(200)
	}
	for _, events := range append(listeners, w.admin.events("Last-Event-ID", "0-0")) {
		for n := range requests {
			if got := receive(t, events).Reason; got != fmt.Sprint(n) {
				t.Fatalf("event %d has the reason %q", n, got)
			}
		}
	}
}
