package view

import (
	"bytes"
	"errors"
	"image"
	"slices"
	"sort"
)

// maxPatches and MaxFrameBytes bound a canvas, so that all of it fits one frame.
const maxPatches = 4096

// ErrOutgrown says that a canvas needs a frame that covers the whole screen.
var ErrOutgrown = errors.New("too many patches still show")

// Canvas holds the patches that still show on a screen, so that any number of
// readers can each catch up from where they are. Its owner does the locking.
// The zero value is blank.
type Canvas struct {
	size    image.Point
	patches []painted
	version int64
	// messages holds what Since has made of this version, by its first patch.
	messages map[int][]byte
}

// painted is a patch, with the version that added it.
type painted struct {
	Patch
	version int64
}

// Paint adds an encoded frame, which must not change afterwards. After an error
// the canvas is as it was.
func (c *Canvas) Paint(message []byte) error {
	frame, err := Parse(message)
	if err != nil {
		return err
	}
	var kept []painted
	length := len(message)
	for _, old := range c.patches {
		covered := slices.ContainsFunc(frame.Patches, func(p Patch) bool { return old.Area.In(p.Area) })
		if !covered && frame.Size == c.size {
			kept, length = append(kept, old), length+patchHeaderBytes+len(old.Image)
		}
	}
	if len(kept)+len(frame.Patches) > maxPatches || length > MaxFrameBytes {
		return ErrOutgrown
	}
	c.version++
	c.size, c.messages = frame.Size, map[int][]byte{len(kept): message}
	for _, patch := range frame.Patches {
		if len(frame.Patches) > 1 {
			// One patch that lasts must not keep the whole message alive.
			patch.Image = bytes.Clone(patch.Image)
		}
		kept = append(kept, painted{patch, c.version})
	}
	c.patches = kept
	return nil
}

// Clear forgets every patch.
func (c *Canvas) Clear() { c.patches, c.messages = nil, nil }

// Since gives the frame that brings a reader from one version, at first 0, to
// the newest, or nil if it has all. Readers share the frame's memory.
func (c *Canvas) Since(version int64) (message []byte, newest int64) {
	first := sort.Search(len(c.patches), func(i int) bool { return c.patches[i].version > version })
	if first == len(c.patches) {
		return nil, version
	}
	if c.messages[first] == nil {
		frame := Frame{Size: c.size}
		for _, p := range c.patches[first:] {
			frame.Patches = append(frame.Patches, p.Patch)
		}
		c.messages[first] = frame.Encode()
	}
	return c.messages[first], c.version
}
