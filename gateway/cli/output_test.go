package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTableCannotSteerTheTerminal(t *testing.T) {
	got := Table("TEXT END", []string{"\x1b[2J\u009b", "a\tb\r\n\u202e", "☕\xff", ""}, func(text string) []any { return []any{text, 1} })
	want := `TEXT            END
\x1b[2J\u009b   1
a\tb\r\n\u202e  1
☕�              1
-               1`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}

func TestListsShowTheirItemsAsFieldsAre(t *testing.T) {
	got := fieldValue([]any{"a b", 12.0, map[string]any{"path": "a.txt", "size": 33.0}})
	if want := `["a b" 12 {path="a.txt" size=33}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
