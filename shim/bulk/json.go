package bulk

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/rig"
)

// MaxItems bounds the items of all of a JSON answer's arrays together, since
// "{}," takes fifty times as much memory as it does text.
const MaxItems = 1 << 20

var errManyItems = rig.Errorf(rig.TooLarge, "the answer has over %d items; ask for a part of it", MaxItems)

// CheckJSON refuses data whose first value has too many items. It leaves any
// other fault to the decoder.
func CheckJSON(data []byte) error {
	// Every item follows one of these.
	if len(data) <= MaxItems || bytes.Count(data, []byte(","))+bytes.Count(data, []byte("[")) <= MaxItems {
		return nil
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for items := 0; items <= MaxItems; {
		within, _ := tokens.StackIndex(tokens.StackDepth())
		token, err := tokens.ReadToken()
		if err != nil || tokens.StackDepth() == 0 {
			return nil //nolint:nilerr // The decoder stops at the same place.
		}
		if within == '[' && token.Kind() != ']' {
			items++
		}
	}
	return errManyItems
}
