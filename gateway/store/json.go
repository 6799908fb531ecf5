package store

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// encode is for this package's own types, which always encode.
func encode(value any) []byte {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}

// decode takes any bytes in a string, since scripts store what hosts report.
func decode(stored string, into any) error {
	if err := json.Unmarshal([]byte(stored), into, jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("decode stored %T: %w", into, err)
	}
	return nil
}
