package view

import (
	"bytes"
	"slices"
)

// ScrollbackBytes is how much of a feed a new reader gets.
const ScrollbackBytes = 128 << 10

// TerminalReset clears a terminal emulator.
const TerminalReset = "\x1bc"

// Scrollback holds the end of a terminal's feed, so that any number of readers
// can each catch up from where they are. Its owner does the locking. The zero
// value is empty.
type Scrollback struct {
	// Bytes in kept never change, since readers share them.
	kept    []byte
	written int64
}

// Place is how far a reader has come. The zero value is a new reader's.
type Place struct {
	started bool
	offset  int64
}

// Add appends to the feed.
func (s *Scrollback) Add(data []byte) {
	s.written += int64(len(data))
	if len(s.kept)+len(data) > 2*ScrollbackBytes {
		data = last(data, ScrollbackBytes)
		s.kept = slices.Clip(last(s.kept, ScrollbackBytes-len(data)))
	}
	s.kept = append(s.kept, data...)
}

// Read gives what a reader lacks, and moves its place. One that is new or too
// far behind gets a reset and the scrollback, from the start of a line.
func (s *Scrollback) Read(place *Place) []byte {
	behind, started := s.written-place.offset, place.started
	*place = Place{started: true, offset: s.written}
	if started && behind <= int64(len(s.kept)) {
		return last(s.kept, int(behind))
	}
	recent := last(s.kept, ScrollbackBytes)
	if int64(len(recent)) < s.written {
		recent = recent[bytes.IndexByte(recent, '\n')+1:]
	}
	return append([]byte(TerminalReset), recent...)
}

func last(data []byte, n int) []byte { return data[max(0, len(data)-n):] }
