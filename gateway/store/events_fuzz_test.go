package store

import (
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzParseEventID(f *testing.F) {
	f.Add("1700000000000-3")
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := ParseEventID(text); ok {
			again, ok := ParseEventID(id.String())
			assert.Assert(t, ok && again == id, text)
		}
	})
}
