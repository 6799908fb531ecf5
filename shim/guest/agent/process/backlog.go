package process

import (
	"slices"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// chunkBytes is the size up to which writes are joined.
	chunkBytes = 16 << 10
	// maxChunks bounds a process that alternates tiny writes to both streams.
	maxChunks = 16384
)

// backlog is the latest output of both streams, under one offset. Every chunk
// ends on a whole character, so that no read or drop splits one.
type backlog struct {
	chunks     []chunk
	start, end int64
	// partial holds each stream's unfinished character.
	partial [2][]byte
}

type chunk struct {
	channel wire.Channel
	data    []byte
}

func (b *backlog) add(channel wire.Channel, data []byte) {
	partial := &b.partial[channel-wire.Data]
	if len(*partial) > 0 {
		data = append(*partial, data...)
	}
	whole := rig.WholeRunes(data)
	*partial = slices.Clone(data[whole:])
	b.keep(channel, data[:whole])
}

// flush keeps characters that will never be finished.
func (b *backlog) flush() {
	b.keep(wire.Data, b.partial[0])
	b.keep(wire.Stderr, b.partial[1])
	b.partial = [2][]byte{}
}

func (b *backlog) keep(channel wire.Channel, data []byte) {
	if len(data) == 0 {
		return
	}
	last := len(b.chunks) - 1
	if last >= 0 && b.chunks[last].channel == channel && len(b.chunks[last].data)+len(data) <= chunkBytes {
		b.chunks[last].data = append(b.chunks[last].data, data...)
	} else {
		b.chunks = append(b.chunks, chunk{channel, slices.Clone(data)})
	}
	b.end += int64(len(data))
	for b.end-b.start > rig.MaxOutputBytes || len(b.chunks) > maxChunks {
		b.start += int64(len(b.chunks[0].data))
		b.chunks[0] = chunk{}
		b.chunks = b.chunks[1:]
	}
}

// read gives everything that is kept from offset on.
func (b *backlog) read(offset int64) guest.Output {
	output := guest.Output{Truncated: offset < b.start}
	skip := max(offset-b.start, 0)
	for _, c := range b.chunks {
		from := min(skip, int64(len(c.data)))
		skip -= from
		if c.channel == wire.Stderr {
			output.Stderr = append(output.Stderr, c.data[from:]...)
		} else {
			output.Stdout = append(output.Stdout, c.data[from:]...)
		}
	}
	return output
}
