package sound

import (
	"bytes"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

func FuzzCutter(f *testing.F) {
	f.Add([]byte{0, 1}, uint16(4000), uint8(7))
	f.Fuzz(func(t *testing.T, pattern []byte, repeats uint16, step uint8) {
		samples := bytes.Repeat(pattern[:min(len(pattern), 2)], int(repeats)%10000)
		c := newCutter(func(piece []byte) {
			at := int(piece[1]) * samplesBytes
			assert.Assert(t, bytes.Equal(piece[view.SoundHeaderBytes:], samples[at:at+samplesBytes]))
		})
		for data := range slices.Chunk(samples, leastCharge+31*int(step)) {
			assert.NilError(t, c.take(wire.Data, data))
		}
	})
}
