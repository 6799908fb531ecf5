package profile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/bulk"
)

func TestTooManyItemsAreNotDecoded(t *testing.T) {
	_, _, err := Parse([]byte(`{"origins":[{"origin":"https://shop.test","localStorage":[` + strings.Repeat("{},", bulk.MaxItems) + `{}]}]}`))
	assert.ErrorIs(t, err, ErrTooLarge)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"cookies":[{"name":"a","value":"b","domain":".Shop.example","path":"/","expires":-1,"sameSite":"lax"}],` +
		`"origins":[{"origin":"https://shop.example:443","localStorage":[{"name":"k","value":"v"}]}]}`))
	f.Add([]byte(`{"origins":[{"origin":"https://shop.example","indexedDB":[{"name":"d","version":2,"stores":[ {"name":"\u0061"} ]}]}]}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		state, _, err := Parse(data)
		if err != nil {
			return
		}
		stored, err := state.Encode()
		assert.NilError(t, err)
		again, _, err := Parse(stored)
		assert.NilError(t, err)
		assert.DeepEqual(t, again, state, cmpopts.EquateEmpty())
	})
}
