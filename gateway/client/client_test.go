package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/shim/rig"
)

type request struct{ URI, Key, Body string }

// script serves each reply once, in order, and records the requests.
func script(t *testing.T, replies ...http.HandlerFunc) (*client.Client, func() []request) {
	t.Helper()
	var mu sync.Mutex
	var seen []request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, request{r.RequestURI, r.Header.Get("Idempotency-Key"), string(body)})
		if len(seen) > len(replies) {
			t.Errorf("unexpected request %d: %s", len(seen), r.RequestURI)
			return
		}
		replies[len(seen)-1](w, r)
	}))
	t.Cleanup(server.Close)
	c, err := client.New(" "+server.URL+"/\r\n", "token\n", nil)
	if err != nil {
		t.Fatal(err)
	}
	return c, func() []request {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestRetriesRepeatOneKey(t *testing.T) {
	done := reply(200, `{"seq":1,"action":"exec","data":{"exit_code":3}}`)
	c, seen := script(t, hangUp, reply(503, `{"code":"unavailable"}`), reply(502, "<html>"), done, done)
	for range 2 {
		if data, err := c.Exec(t.Context(), "r", rig.ExecArgs{Command: "exit 3"}); err != nil || data.ExitCode != 3 {
			t.Fatalf("Exec = %+v, %v; want exit code 3", data, err)
		}
	}
	got := seen()
	first := request{"/v1/rigs/r/actions", got[0].Key, `{"action":"exec","command":"exit 3"}`}
	if diff := cmp.Diff([]request{first, first, first, first}, got[:4]); diff != "" {
		t.Errorf("tries (-want +got):\n%s", diff)
	}
	if first.Key == "" || got[4].Key == first.Key {
		t.Errorf("two calls had the keys %q and %q", first.Key, got[4].Key)
	}
}

func TestProblemIsNotRetried(t *testing.T) {
	c, _ := script(t, reply(410, `{"title":"Gone","status":410,"code":"rig_closed","detail":"closed","field":"f","close_reason":"ttlExpired"}`))
	_, err := c.Rig(t.Context(), "r")
	got, _ := errors.AsType[*rig.Error](err)
	if diff := cmp.Diff(&rig.Error{Code: rig.RigClosed, Detail: "closed", Field: "f", CloseReason: rig.TTLExpired}, got); diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestRequestsKeepTheirMeaning(t *testing.T) {
	c, seen := script(t, reply(200, "{}"))
	if _, err := c.Act(t.Context(), "a/../b?", client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: "p", Text: new("")}}, nil); err != nil {
		t.Fatal(err)
	}
	want := request{"/v1/rigs/a%2F..%2Fb%3F/actions", seen()[0].Key, `{"action":"write_file","path":"p","text":""}`}
	if diff := cmp.Diff(want, seen()[0]); diff != "" {
		t.Errorf("request (-want +got):\n%s", diff)
	}
	if _, err := c.Exec(t.Context(), "r", rig.ExecArgs{Command: "rm \xff"}); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("a command that JSON cannot carry gave %v", err)
	}
}

func TestLogFollowsCursorsPastEmptyPages(t *testing.T) {
	c, seen := script(t,
		reply(200, `{"entries":[{"seq":1}],"next":"a&b"}`), reply(200, `{"entries":[],"next":"c"}`), reply(200, `{"entries":[{"seq":2}],"next":""}`))
	entries, err := client.Collect(c.Log(t.Context(), "r"))
	if err != nil || len(entries) != 2 || entries[1].Seq != 2 {
		t.Errorf("Log = %+v, %v; want rows 1 and 2", entries, err)
	}
	if got := seen()[1].URI; got != "/v1/rigs/r/log?cursor=a%26b" {
		t.Errorf("second page is %s", got)
	}
}

func TestExecStream(t *testing.T) {
	output := `{"stream":"stdout","text":"a"}` + "\n\n" + `{"stream":"stderr","text":"b"}` + "\n" + `{"stream":"stdout","base64":"/wA="}` + "\n"
	for name, test := range map[string]struct {
		last string
		code rig.Code
	}{
		"result":    {last: `{"result":{"seq":1,"action":"exec","data":{"exit_code":7}}}`},
		"error":     {last: `{"error":{"code":"unavailable","detail":"gone"}}`, code: rig.Unavailable},
		"cut short": {last: `{"resu`, code: rig.OutcomeUnknown},
		"no end":    {code: rig.OutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			c, seen := script(t, reply(200, output+test.last))
			var stdout, stderr bytes.Buffer
			result, err := c.ExecStream(t.Context(), "r", rig.ExecArgs{Command: "x"}, &stdout, &stderr)
			if test.code != "" && !rig.HasCode(err, test.code) || test.code == "" && (err != nil || result.Data.(*rig.ExecData).ExitCode != 7) {
				t.Errorf("ExecStream = %+v, %v", result, err)
			}
			if stdout.String() != "a\xff\x00" || stderr.String() != "b" || seen()[0].Key != "" {
				t.Errorf("stdout %q, stderr %q, key %q", &stdout, &stderr, seen()[0].Key)
			}
		})
	}
}
