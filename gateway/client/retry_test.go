package client_test

import (
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestAShortRateLimitIsWaitedOut(t *testing.T) {
	proxy := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	c, seen := script(t, reply(429, `{"code":"rate_limited","retry_after_s":1}`), proxy, reply(200, "{}"))
	began := time.Now()
	_, err := c.Exec(client.WithIdempotencyKey(t.Context(), ""), "r", rig.ExecArgs{Command: "true"})
	if got := seen(); err != nil || time.Since(began) < 2*time.Second || got[0].Key == "" || got[2].Key != got[0].Key {
		t.Errorf("after %s: %v, with the requests %v", time.Since(began), err, got)
	}
}

func TestWhatTimeWillNotSoonMendIsNotRetried(t *testing.T) {
	for _, problem := range []string{`"rate_limited"`, `"rate_limited","retry_after_s":6`, `"outcome_unknown"`, `"approval_required"`, `"no_capacity"`} {
		c, seen := script(t, reply(429, `{"code":`+problem+`}`))
		if _, err := c.Exec(t.Context(), "r", rig.ExecArgs{Command: "true"}); err == nil || len(seen()) != 1 {
			t.Errorf("%s gave %v after %d requests", problem, err, len(seen()))
		}
	}
}

func TestEventsResumeAfterTheLastWholeOne(t *testing.T) {
	stream := func(wantAfter, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Last-Event-ID"); got != wantAfter {
				t.Errorf("resumed after %q, want %q", got, wantAfter)
			}
			w.Header().Set("Content-Type", schema.EventStream)
			fmt.Fprint(w, body)
		}
	}
	down := reply(503, `{"code":"unavailable"}`)
	c, _ := script(t,
		stream("", ": listening\nid: 1-0\n\n"),
		stream("1-0", "id: 2-0\ndata: {\"id\":\"2-0\"}\n\n:\n\nid: 3-0\ndata: {\"id"),
		down, down, down, down, down, down, down, // More than any other call tries.
		stream("2-0", "id: 3-0\r\ndata: {\"id\":\"3-0\"}\r\n\r\n"),
		reply(401, `{"code":"unauthenticated","detail":"revoked"}`))
	var got []string
	for event, err := range c.Events(t.Context(), "") {
		got = append(got, fmt.Sprint(event.ID, " ", err))
	}
	if diff := cmp.Diff([]string{"2-0 <nil>", "3-0 <nil>", " revoked"}, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestAwaitAsksAgainWhilePending(t *testing.T) {
	c, _ := script(t, reply(202, `{"seq":4,"outcome":"pending"}`), reply(200, `{"seq":4,"action":"exec","data":{"exit_code":3}}`))
	var data rig.ExecData
	if _, err := c.Await(t.Context(), "r", 4, &data); err != nil || data.ExitCode != 3 {
		t.Errorf("Await = %+v, %v", data, err)
	}
}

func TestStructsArriveWithTheirDefaults(t *testing.T) {
	region := rig.Region{To: rig.Point{X: 8, Y: 9}}
	for verb, test := range map[string]struct{ sent, want any }{
		"zoom":             {rig.ZoomArgs{Region: region}, &rig.ZoomArgs{Region: region}},
		"mouse_move":       {&rig.PointerMoveArgs{Coordinate: &rig.Point{}}, &rig.PointerMoveArgs{Coordinate: &rig.Point{}}},
		"request_control":  {rig.RequestControlArgs{Reason: "r"}, &rig.RequestControlArgs{Reason: "r", TimeoutS: 900}},
		"wait_for_control": {map[string]int{"timeout_s": 0}, &rig.WaitForControlArgs{}},
		"cursor_position":  {nil, &rig.CursorPositionArgs{}},
	} {
		body, err := json.Marshal(client.Action{Verb: verb, Args: test.sent})
		if err != nil {
			t.Fatal(err)
		}
		if actions, _, err := rig.ParseActions(rig.Desktop, body); err != nil || !reflect.DeepEqual(actions[0].Args, test.want) {
			t.Errorf("%s was read as %+v, %v", body, actions, err)
		}
	}
}
