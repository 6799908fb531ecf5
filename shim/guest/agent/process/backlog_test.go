package process

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/rigs/rigs/shim/wire"
)

func TestBacklogReadsAddUpToWholeText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := [2][]byte{[]byte(rapid.String().Draw(t, "stdout")), []byte(rapid.String().Draw(t, "stderr"))}
		var b backlog
		var got [2][]byte
		for left := want; len(left[0])+len(left[1]) > 0; {
			stream := rapid.IntRange(0, 1).Draw(t, "stream")
			n := min(len(left[stream]), rapid.IntRange(1, 5).Draw(t, "bytes"))
			offset := b.end
			b.add(wire.Data+wire.Channel(stream), left[stream][:n])
			left[stream] = left[stream][n:]
			read := b.read(offset)
			if !utf8.Valid(read.Stdout) || !utf8.Valid(read.Stderr) || read.Truncated {
				t.Fatalf("read %+v", read)
			}
			got = [2][]byte{append(got[0], read.Stdout...), append(got[1], read.Stderr...)}
		}
		if !bytes.Equal(got[0], want[0]) || !bytes.Equal(got[1], want[1]) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestBacklogFlushKeepsAnUnfinishedCharacter(t *testing.T) {
	var b backlog
	b.add(wire.Data, []byte("a\xe2\x98"))
	b.flush()
	if got := string(b.read(0).Stdout); got != "a\xe2\x98" {
		t.Errorf("got %q", got)
	}
}

func TestBacklogBoundsAlternatingWrites(t *testing.T) {
	var b backlog
	for i := range 10 * maxChunks {
		b.add(wire.Data+wire.Channel(i%2), []byte{'x'})
	}
	if read := b.read(0); !read.Truncated || len(read.Stdout)+len(read.Stderr) != maxChunks {
		t.Errorf("got truncated %t, %d and %d bytes", read.Truncated, len(read.Stdout), len(read.Stderr))
	}
}
