package machine

import (
	"bytes"
	"encoding/binary"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzSavedHeaders(f *testing.F) {
	f.Add([]byte(`{"needs":{"agent":1},"memento":{"gate":{"names":[{"name":"a.test","address":"28.0.0.1"}]}}}`), int8(0))
	f.Fuzz(func(t *testing.T, text []byte, excess int8) {
		stream := bytes.NewReader(append(binary.BigEndian.AppendUint32(nil, uint32(len(text)+int(excess))), text...))
		if head, err := readHeader(stream); err == nil {
			assert.Equal(t, stream.Len(), -int(excess))
			for _, name := range head.Memento.Gate.Names {
				assert.Assert(t, name.Address.Is4())
			}
		}
	})
}
