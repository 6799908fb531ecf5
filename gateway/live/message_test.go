package live

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

func queued(t *testing.T, texts ...string) (args []any) {
	var q queue
	for _, text := range texts {
		m, err := parseMessage(rig.Browser, []byte(text))
		if err == nil {
			_, err = q.push(m)
		}
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
	for m, ok := q.pop(); ok; m, ok = q.pop() {
		args = append(args, m.body.(*rig.Action).Args)
	}
	return args
}

func TestQueuedInputMergesAndKeepsItsOrder(t *testing.T) {
	got := queued(t,
		`{"action":"mouse_move","coordinate":[1,1]}`, `{"action":"mouse_move","coordinate":[2,2]}`,
		`{"action":"left_mouse_down"}`, `{"action":"mouse_move","coordinate":[3,3]}`,
		`{"action":"scroll","dy":10}`, `{"action":"scroll","dy":20}`, `{"action":"scroll","dy":-5}`, `{"action":"scroll","dy":-5,"coordinate":[1,1]}`,
		`{"action":"key","key":"Shift+h"}`, `{"action":"type","text":"é"}`, `{"action":"key","key":"l","repeat":2}`,
		`{"action":"key","key":"Control+a"}`, `{"action":"key","key":"Enter"}`, `{"action":"key","key":"Enter"}`)
	var want []any
	for _, text := range []string{
		`{"action":"mouse_move","coordinate":[2,2]}`, `{"action":"left_mouse_down"}`, `{"action":"mouse_move","coordinate":[3,3]}`,
		`{"action":"scroll","dy":30}`, `{"action":"scroll","dy":-5}`, `{"action":"scroll","dy":-5,"coordinate":[1,1]}`,
		`{"action":"type","text":"Héll"}`, `{"action":"key","key":"Control+a"}`, `{"action":"key","key":"Enter"}`, `{"action":"key","key":"Enter"}`,
	} {
		actions, _, err := rig.ParseActions(rig.Browser, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, actions[0].Args)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInputStaysInItsRig(t *testing.T) {
	_, err := parseMessage(rig.Terminal, []byte(`{"action":"copy_file","path":"a","to_rig":"rig-other"}`))
	if !rig.HasCode(err, rig.Forbidden) {
		t.Errorf("copy_file gave %v, want forbidden", err)
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	for text, fits := range map[string]int{
		`{"action":"key","key":"Enter"}`:                                maxQueued,
		`{"action":"type","text":"` + strings.Repeat("x", 65000) + `"}`: 16,
	} {
		var q queue
		for i := range fits + 1 {
			m, _ := parseMessage(rig.Browser, []byte(text))
			if _, err := q.push(m); rig.HasCode(err, rig.RateLimited) != (i == fits) {
				t.Fatalf("message %d of %.30s: %v", i, text, err)
			}
		}
	}
}

func FuzzMessages(f *testing.F) {
	for _, seed := range []string{
		`{"type":"ack"}`, `{"TYPE":" View ","width":"640"}`, `{"type":"renew","query":"a=b"}`, `{"type":"take","private":true}`, `{"type":7}`,
		`{"action":"scroll","dx":1,"coordinate":[1,2]}`, `{"action":"key","key":"Shift+é","repeat":3}`, `{"actions":[{"action":"tabs"}]}`, "\uFEFF{}", ``,
	} {
		f.Add([]byte(seed), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, kind := range []rig.Kind{rig.Browser, rig.Terminal} {
			var q queue
			for _, data := range [][]byte{first, second} {
				m, err := parseMessage(kind, data)
				if len(m.name) > maxRequestName || !utf8.ValidString(m.name) {
					t.Fatalf("the name is %q", m.name)
				}
				if err == nil {
					_, err = q.push(m)
				}
				if refusal, ok := errors.AsType[*rig.Error](err); err != nil && (!ok || refusal.Detail == "") {
					t.Fatalf("%q: got %#v, want a refusal", data, err)
				}
			}
		}
	})
}
