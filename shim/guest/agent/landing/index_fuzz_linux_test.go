package landing

import (
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzParseEntry(f *testing.F) {
	f.Add("H 100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391 0")
	f.Fuzz(func(t *testing.T, line string) {
		if entry, err := parseEntry(line); err == nil {
			assert.Assert(t, entry.stage <= 3 && len(entry.object) > 0)
		}
	})
}
