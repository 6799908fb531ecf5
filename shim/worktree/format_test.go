package worktree

import (
	"testing"

	"github.com/fxamacker/cbor/v2"
	"gotest.tools/v3/assert"
)

func FuzzDecodeListing(f *testing.F) {
	seed, err := cbor.Marshal(Listing{Version: Version, Stamps: map[string]uint64{"a": 1}, Repositories: map[string]Repository{".": {Refs: Table{Head: "x"}}}})
	assert.NilError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		listing, err := DecodeListing(data)
		if err != nil {
			return
		}
		for _, repository := range listing.Repositories {
			from, to := Table{}.With(repository.Refs), Table{}.With(repository.Index)
			assert.DeepEqual(t, from.With(from.Changes(to)), to)
		}
	})
}
