package guest

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	headBytes = rig.MaxOutputBytes / 2
	ringBytes = rig.MaxOutputBytes - headBytes
	// markerRoom keeps a cut output, with its marker, within the cap.
	markerRoom = 64
)

// Capture keeps the head and tail of a command's two streams in bounded
// memory. Each stream may be added to from a goroutine of its own.
type Capture struct{ stdout, stderr clip }

// Add takes the next bytes of wire.Data or wire.Stderr.
func (c *Capture) Add(channel wire.Channel, data []byte) {
	if channel == wire.Stderr {
		c.stderr.add(data)
	} else {
		c.stdout.add(data)
	}
}

// Output gives what was kept.
func (c *Capture) Output() Output {
	return Output{Stdout: c.stdout.bytes(), Stderr: c.stderr.bytes(), Truncated: c.stdout.cut() || c.stderr.cut()}
}

// clip fills kept up to the cap, then uses the part after the head as a ring.
type clip struct {
	kept   []byte
	oldest int // index into the ring
	total  int64
}

func (c *clip) add(data []byte) {
	c.total += int64(len(data))
	fits := min(len(data), rig.MaxOutputBytes-len(c.kept))
	c.kept = append(c.kept, data[:fits]...)
	for data = data[fits:]; len(data) > 0; {
		n := copy(c.kept[headBytes+c.oldest:], data)
		c.oldest, data = (c.oldest+n)%ringBytes, data[n:]
	}
}

func (c *clip) cut() bool { return c.total > rig.MaxOutputBytes }

func (c *clip) bytes() []byte {
	if !c.cut() {
		return c.kept
	}
	head, ring := c.kept[:rig.WholeRunes(c.kept[:headBytes])], c.kept[headBytes:]
	tail := slices.Concat(ring[c.oldest:], ring[:c.oldest])[markerRoom:]
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	marker := fmt.Appendf(nil, "\n[... %d bytes left out ...]\n", c.total-int64(len(head)+len(tail)))
	return slices.Concat(head, marker, tail)
}
