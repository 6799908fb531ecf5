package rig_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

func parseOne(t *testing.T, body string) any {
	t.Helper()
	actions, batch, err := rig.ParseActions(rig.Terminal, []byte(body))
	if err != nil || batch {
		t.Fatalf("%s: batch %t, error %v", body, batch, err)
	}
	return actions[0].Args
}

func TestInputAsPeopleWriteItMeansTheSame(t *testing.T) {
	want := &rig.ExecArgs{Command: "ls", TimeoutS: 12, Background: true, Env: rig.Env{"PORT": "3000"}}
	for _, body := range []string{
		`{"action":"exec","command":"ls","timeout_s":12,"background":true,"env":{"PORT":"3000"}}`,
		`{"action":"exec","command":"ls","timeout_s":"12","background":"true","env":{"PORT":3000}}`,
		`{"Action":" EXEC ","Command":"ls","TIMEOUT_S":12.0,"background":"True","env":{"PORT":"3000"},"cwd":null,"actions":null}`,
		`{"action":"exec","command":"\ufeffls","timeout_s":12,"background":true,"env":{"PORT":"3000"}}`,
		"\uFEFF{\r\n\t\"action\": \"exec\", \"command\": \"ls\", \"timeout_s\": \" 12 \",\r\n\"background\": true, \"env\": {\"PORT\": \"3000\"}}\r\n",
	} {
		if diff := cmp.Diff(want, parseOne(t, body)); diff != "" {
			t.Errorf("%s:\n%s", body, diff)
		}
	}
}

func TestDefaultsAndEmptyValues(t *testing.T) {
	for body, want := range map[string]any{
		`{"action":"exec","argv":["ls",""]}`:                   &rig.ExecArgs{Argv: []string{"ls", ""}, TimeoutS: 60},
		`{"action":"exec","command":"x","background":true}`:    &rig.ExecArgs{Command: "x", Background: true},
		`{"action":"write_file","path":"a","text":""}`:         &rig.WriteFileArgs{Path: "a", Text: new("")},
		`{"action":"write_file","path":"a","base64":"/w\nA="}`: &rig.WriteFileArgs{Path: "a", Base64: &[]byte{0xff, 0}},
	} {
		if diff := cmp.Diff(want, parseOne(t, body)); diff != "" {
			t.Errorf("%s:\n%s", body, diff)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	exec := func(rest string) string { return `{"action":"exec","command":"ls",` + rest + `}` }
	for _, tc := range []struct{ body, field, words string }{
		{``, "action", "required"},
		{`[]`, "body", "object"},
		{`{"action":`, "body", "not valid JSON"},
		{"{\"action\":\"\xff\"}", "body", "UTF-8"},
		{"\xff\xfe{\x00}\x00", "body", "UTF-16"},
		{exec(`"command":"rm"`), "command", "twice"},
		{exec(`"timeout_s":1e999`), "body", "out of range"},
		{strings.Repeat("[", 100_000), "body", "depth"},
		{`{"action":7}`, "action", "name of a verb"},
		{`{"action":"click"}`, "action", "exec, process_output"},
		{`{"action":"exec"}`, "command", "required"},
		{exec(`"COMMAND":"rm"`), "command", "twice"},
		{exec(`"timeout":5`), "timeout", "timeout_s"},
		{exec(`"timeout_s":0`), "timeout_s", "at least"},
		{exec(`"timeout_s":28801`), "timeout_s", "at most 28800"},
		{exec(`"timeout_s":"NaN"`), "timeout_s", "number"},
		{exec(`"background":1`), "background", "true or false"},
		{exec(`"argv":["ls"]`), "argv", "with command"},
		{exec(`"cwd":"a\u0000"`), "cwd", "NUL"},
		{exec(`"env":{"A=B":"c"}`), "env", "cannot name"},
		{exec(`"env":{"VERSION":1.10}`), "env", "as a string"},
		{exec(`"stdin_base64":"*"`), "stdin_base64", "base64"},
		{`{"action":"exec","argv":["ls",1]}`, "argv[1]", "string"},
		{`{"action":"read_file","path":""}`, "path", "empty"},
		{`{"action":"read_file","path":"a","offset":1.5}`, "offset", "whole"},
		{`{"action":"write_file","path":"a"}`, "text", "base64"},
		{`{"actions":[]}`, "actions", "1 to 100"},
		{`{"actions":[{}],"action":"exec"}`, "action", "inside a step"},
		{`{"actions":[` + exec(`"cwd":"/"`) + `,` + exec(`"cwd":5`) + `]}`, "actions[1].cwd", "actions[1].cwd must be a string"},
	} {
		_, _, err := rig.ParseActions(rig.Terminal, []byte(tc.body))
		got, ok := errors.AsType[*rig.Error](err)
		if !ok || got.Code != rig.Invalid || got.Field != tc.field || !strings.Contains(got.Detail, tc.words) {
			t.Errorf("%.80s: got %+v, want field %s and %q", tc.body, got, tc.field, tc.words)
		}
	}
}

func TestOversizedTextIsTooLarge(t *testing.T) {
	_, _, err := rig.ParseActions(rig.Terminal, []byte(`{"action":"exec","command":"`+strings.Repeat("x", 128<<10)+`"}`))
	if !rig.HasCode(err, rig.TooLarge) {
		t.Errorf("got %v, want too_large", err)
	}
}

func FuzzParseActions(f *testing.F) {
	f.Add(`{"action":"exec","argv":["a"],"env":{"A":1},"timeout_s":"3","stdin_base64":"AA=="}`)
	f.Add(`{"actions":[{"action":"write_file","path":"a","text":""},{"action":"process_output","process_id":"1"}]}`)
	f.Add(`{"action":"click","coordinate":{"x":1,"y":"2"},"screenshot":"true"}`)
	f.Add(`{"actions":[{"action":"left_click_drag","path":[[1,2],[3,4]],"text":"ctrl"},{"action":"key","text":"ctrl++ U20AC"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, kind := range []rig.Kind{rig.Terminal, rig.Browser, rig.Desktop} {
			actions, _, err := rig.ParseActions(kind, []byte(body))
			if err != nil {
				if refusal, ok := errors.AsType[*rig.Error](err); !ok || refusal.Field == "" || len(refusal.Detail) > 2000 {
					t.Fatalf("refusal names no field, or is too long: %#v", err)
				}
				continue
			}
			for _, action := range actions {
				rig.Redactor{Conceal: func([]byte) any { return nil }}.Audit(action.Args)
			}
		}
	})
}
