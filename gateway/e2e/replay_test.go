package e2e

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/shim/tape"
)

// wantRecorded closes a terminal, and finds texts in its recording in order.
func (m machine) wantRecorded(t *testing.T, texts ...string) {
	t.Helper()
	expect.OK(m.api.Close(t.Context(), m.ID)).In(t)
	var feed strings.Builder
	for _, span := range expect.OK(client.Collect(m.api.Recording(t.Context(), m.ID))).In(t) {
		for _, event := range expect.OK(m.api.Segment(t.Context(), m.ID, span.Number)).In(t) {
			if event.Kind == tape.Feed {
				feed.Write(event.Data)
			}
		}
	}
	rest := feed.String()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("the recording lacks %q: %q", text, feed.String())
		}
	}
}
