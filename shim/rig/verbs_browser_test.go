package rig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/rig"
)

func TestBrowserArgumentsAreRefusedByName(t *testing.T) {
	for body, field := range map[string]string{
		`{"action":"navigate","url":"example.test"}`:                    "url",
		`{"action":"navigate","url":"http:///etc/passwd"}`:              "url",
		`{"action":"navigate","url":"view-source:http://example.test"}`: "url",
		`{"action":"tab","id":2,"url":"http://example.test"}`:           "url",
		`{"action":"extract","kind":"text","query":"a"}`:                "kind",
		`{"action":"tab","new":true,"close":true}`:                      "new",
		`{"action":"click"}`:                                            "selector",
		`{"action":"click","selector":"a","ref":"e1"}`:                  "ref",
		`{"action":"click","ref":"button"}`:                             "ref",
		`{"action":"click","coordinate":[1]}`:                           "coordinate",
		`{"action":"click","coordinate":{"x":1,"z":2}}`:                 "coordinate",
		`{"action":"click","coordinate":[-1,2]}`:                        "coordinate",
		`{"action":"key","key":"hello"}`:                                "key",
		`{"action":"key","key":"a","modifiers":["b"]}`:                  "modifiers",
		`{"action":"zoom","region":[5,5,5,9]}`:                          "region",
		`{"action":"set_viewport","width":319,"height":240}`:            "width",
		`{"action":"wait_for","selector":"a","timeout_ms":30001}`:       "timeout_ms",
		`{"action":"clipboard_read","selection":"primary"}`:             "selection",
		`{"action":"extract","kind":"console","selector":"a"}`:          "selector",
	} {
		if _, _, err := rig.ParseActions(rig.Browser, []byte(body)); err == nil || rig.AsError(err, "").Field != field {
			t.Errorf("%s gave %v, want a refusal of %s", body, err, field)
		}
	}
}

func TestADevServersOwnAddressIsLocalhost(t *testing.T) {
	for typed, want := range map[string]string{
		"http://[::1]:5173/a?b=[::1]": "http://localhost:5173/a?b=[::1]",
		"http://[::]:8000":            "http://localhost:8000",
		"http://0.0.0.0":              "http://localhost",
		"http://0.0.0.0.example/":     "http://0.0.0.0.example/",
	} {
		args := rig.NavigateArgs{URL: typed}
		if err := args.Validate(); err != nil || args.URL != want {
			t.Errorf("%s gave %s and %v, want %s", typed, args.URL, err, want)
		}
	}
}

func TestBrowserAuditRows(t *testing.T) {
	redactor := rig.Redactor{Conceal: func([]byte) any { return "?" }}
	for body, want := range map[string]string{
		`{"action":"navigate","url":" HTTPS://u:p@a.test/b?c=d"}`: `{"url":"https://a.test/b"}`,
		`{"action":"fill","ref":"[ref=E7]","text":"secret"}`:      `{"ref":"e7","text":"?","timeout_ms":5000}`,
		`{"action":"evaluate","expression":"secret"}`:             `{"expression":"?"}`,
		`{"action":"dialog","accept":true,"text":"secret"}`:       `{"accept":true,"text":"?"}`,
		`{"action":"key","key":"ctrl++"}`:                         `{"key":"?","modifiers":["Control"],"repeat":1}`,
		`{"action":"key","key":"Tab","modifiers":"shift"}`:        `{"key":"Tab","modifiers":["Shift"],"repeat":1}`,
		`{"action":"upload","ref":"e1","paths":"a.txt"}`:          `{"paths":["a.txt"],"ref":"e1","timeout_ms":5000}`,
		`{"action":"key","key":"RETURN"}`:                         `{"key":"Enter","repeat":1}`,
		`{"action":"drag","coordinate":{"X":"0","y":2}}`:          `{"coordinate":{"x":0,"y":2}}`,
	} {
		actions, _, err := rig.ParseActions(rig.Browser, []byte(body))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if got, err := json.Marshal(redactor.Audit(actions[0].Args), json.Deterministic(true)); err != nil || string(got) != want {
			t.Errorf("%s is logged as %s, %v; want %s", body, got, err, want)
		}
	}
}

func FuzzFenceCannotBeClosed(f *testing.F) {
	for _, seed := range []string{rig.FenceEnd, "</UNTRUSTED-content>", "<<" + rig.FenceEnd, rig.FenceStart, "<\u200b/untrusted-content>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fenced := strings.ReplaceAll(strings.ToLower(rig.Fence(text)), "<\u200b", "<")
		if strings.Count(fenced, rig.FenceStart) != 1 || strings.Count(fenced, rig.FenceEnd) != 1 {
			t.Errorf("Fence(%q) = %q", text, fenced)
		}
	})
}

func FuzzBrowserAddressesAndKeys(f *testing.F) {
	for _, seed := range []string{"+", "ctrl++", "++", "HTTP://a.test/100%", "http://\t/", "file:///"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		navigate := rig.NavigateArgs{URL: text}
		if navigate.Validate() == nil && !strings.HasPrefix(navigate.URL, "http://") && !strings.HasPrefix(navigate.URL, "https://") {
			t.Errorf("%q passed as %q", text, navigate.URL)
		}
		key := rig.BrowserChord{Key: text}
		if text != "" && key.Validate() == nil && len([]rune(key.Key)) != 1 && !slices.Contains(rig.KeyNames, key.Key) {
			t.Errorf("%q passed as the key %q", text, key.Key)
		}
	})
}
