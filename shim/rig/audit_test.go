package rig_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/rig"
)

func lengthOnly(text []byte) any { return len(text) }

func TestAuditConcealsText(t *testing.T) {
	args := parseOne(t, `{"action":"exec","command":"/bin/login hunter2","stdin":"pin","env":{"KEY":"sk-1"},"cwd":"/srv"}`)
	want := map[string]any{
		"command": 18, "program": "login", "stdin": 3, "env": map[string]any{"KEY": 4}, "cwd": "/srv", "timeout_s": 60.0,
	}
	if diff := cmp.Diff(want, rig.Redactor{Conceal: lengthOnly}.Audit(args)); diff != "" {
		t.Error(diff)
	}
	want["command"] = "/bin/login hunter2"
	if diff := cmp.Diff(want, rig.Redactor{Conceal: lengthOnly, KeepCommands: true}.Audit(args)); diff != "" {
		t.Errorf("keeping commands:\n%s", diff)
	}
}

func TestProgramNameNeverComesFromASecret(t *testing.T) {
	for command, want := range map[string]any{
		"  git status":              "git",
		"make;ls":                   "make",
		"TOKEN=abc A=1 curl x":      "curl",
		`TOKEN="abc def ghi" curl`:  nil,
		`TOKEN=abc\ def curl`:       nil,
		"TOKEN=$(echo abc def) cmd": nil,
		"TOKEN=abc":                 nil,
		"# abc\nls":                 nil,
	} {
		row := rig.Redactor{Conceal: lengthOnly}.Audit(&rig.ExecArgs{Command: command})
		if row["program"] != want {
			t.Errorf("%q: got %v, want %v", command, row["program"], want)
		}
	}
}

func TestAuditStripsURLs(t *testing.T) {
	type args struct {
		URL string `json:"url" log:"url"`
	}
	for url, want := range map[string]any{
		"https://me:pw@app.test:8443/a/b?token=1#code": "https://app.test:8443/a/b",
		"data:text/plain,secret":                       22,
	} {
		if got := (rig.Redactor{Conceal: lengthOnly}).Audit(&args{url})["url"]; got != want {
			t.Errorf("%s: got %v, want %v", url, got, want)
		}
	}
}
