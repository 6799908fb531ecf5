package guest

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func captured(data []byte, piece int) Output {
	var capture Capture
	for chunk := range slices.Chunk(data, piece) {
		capture.Add(wire.Stderr, chunk)
	}
	return capture.Output()
}

func TestCaptureKeepsAllUpToTheCap(t *testing.T) {
	data := bytes.Repeat([]byte("abcd"), rig.MaxOutputBytes/4)
	if got := captured(data, 1000); got.Truncated || !bytes.Equal(got.Stderr, data) || got.Stdout != nil {
		t.Errorf("got truncated %t, %d bytes", got.Truncated, len(got.Stderr))
	}
	if !captured(append(data, 'e'), 1000).Truncated {
		t.Error("one byte past the cap is not marked")
	}
}

func TestCaptureCutsBetweenCharacters(t *testing.T) {
	var text []byte
	for i := range rune(600_000) {
		text = utf8.AppendRune(text, 0x10000+i)
	}
	for shift, piece := range []int{7, 4096, headBytes, len(text)} {
		padding := []byte("xxx")[:shift]
		data := slices.Concat(padding, text, padding)
		got := captured(data, piece).Stderr
		parts := bytes.Split(got, []byte("\n"))
		head, marker, tail := parts[0], string(parts[1]), parts[2]
		switch {
		case !utf8.Valid(got) || len(got) > rig.MaxOutputBytes || len(got) < rig.MaxOutputBytes-2*markerRoom:
			t.Errorf("shift %d: got %d bytes, valid %t", shift, len(got), utf8.Valid(got))
		case !bytes.HasPrefix(data, head) || !bytes.HasSuffix(data, tail):
			t.Errorf("shift %d: the head or tail is not the original's", shift)
		case marker != fmt.Sprintf("[... %d bytes left out ...]", len(data)-len(head)-len(tail)):
			t.Errorf("shift %d: got marker %q", shift, marker)
		}
	}
}
