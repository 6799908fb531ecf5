package oci_test

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/pack/oci"
)

func TestSpellingsOfAReferenceAgree(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for text, want := range map[string]string{
		"\tpython:3.13 \r\n":            "index.docker.io/library/python:3.13",
		"docker.io/library/python:3.13": "index.docker.io/library/python:3.13",
		"node":                          "index.docker.io/library/node:latest",
		"Registry.Example:5000/a/b:V1":  "registry.example:5000/a/b:V1",
		"r.example/app:1" + digest:      "r.example/app" + digest,
	} {
		if got, err := oci.ParseReference(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestPatternsMatchWholeNames(t *testing.T) {
	for _, c := range []struct {
		pattern, reference string
		want               bool
	}{
		{"python:3.13", "docker.io/library/python:3.13", true},
		{"python:3.13", "python:3.12", false},
		{"python:*", "python:3.12", true},
		{"python:*", "python-evil:3", false},
		{"r.example/acme/*", "r.example/acme/a/b:1", true},
		{"r.example/acme/*", "r.example/acme-evil/app", false},
		{"r.example/*", "r.example/app", true},
		{"r.example/*", "r.example.test/app", false},
	} {
		pattern, err := oci.ParsePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := pattern.Matches(reference(t, c.reference)); got != c.want {
			t.Errorf("%s on %s: got %t", c.pattern, c.reference, got)
		}
	}
	for _, text := range []string{"*", "py*", "*/app", "../*", ""} {
		if _, err := oci.ParsePattern(text); err == nil {
			t.Errorf("took the pattern %q", text)
		}
	}
}

func reference(t *testing.T, text string) oci.Reference {
	t.Helper()
	parsed, err := oci.ParseReference(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func FuzzParseReference(f *testing.F) {
	f.Add("r.example:5000/a/b:1")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := oci.ParseReference(text)
		if err != nil {
			return
		}
		// A shim reads what a gateway has spelled out.
		if again, err := oci.ParseReference(parsed.String()); err != nil || again.String() != parsed.String() {
			t.Errorf("%q became %s, and then %v, %v", text, parsed, again, err)
		}
	})
}
