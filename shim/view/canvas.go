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
	trail   trail
	// messages holds what readers have been given of this version.
	messages map[catchUp][]byte
}

// catchUp says what a message holds: the patches from first on, the trail's last
// steps, or both.
type catchUp struct{ first, steps int }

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
	length := frameHeaderBytes + lengthOf(frame.Patches) + maxTrailBytes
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
	c.trail.add(frame)
	c.size, c.messages = frame.Size, map[catchUp][]byte{}
	if frame.Shortcut == nil {
		c.messages[catchUp{first: len(kept)}] = message
	}
	for _, patch := range frame.Patches {
		if len(frame.Patches)+len(frame.Shortcut) > 1 {
			// One patch that lasts must not keep the whole message alive.
			patch.Image = bytes.Clone(patch.Image)
		}
		kept = append(kept, painted{patch, c.version})
	}
	c.patches = kept
	return nil
}

// Clear forgets every patch.
func (c *Canvas) Clear() { c.patches, c.trail, c.messages = nil, nil, nil }

// Since gives the frame that brings a viewer from one version, at first 0, to
// the newest, or nil if it has all. Readers share the frame's memory.
func (c *Canvas) Since(version int64) (message []byte, newest int64) { return c.since(version, false) }

// Relay is Since for a reader that is another canvas, which needs the patches
// even where there is a shortcut.
func (c *Canvas) Relay(version int64) (message []byte, newest int64) { return c.since(version, true) }

func (c *Canvas) since(version int64, relay bool) (message []byte, newest int64) {
	holds := catchUp{first: sort.Search(len(c.patches), func(i int) bool { return c.patches[i].version > version })}
	if holds.first == len(c.patches) {
		return nil, version
	}
	if behind := int(c.version - version); version > 0 && behind <= len(c.trail) && c.trail.length(behind) < c.length(holds.first) {
		if holds.steps = behind; !relay {
			holds.first = len(c.patches)
		}
	}
	if c.messages[holds] == nil {
		frame := Frame{Size: c.size, Shortcut: c.trail.last(holds.steps)}
		for _, p := range c.patches[holds.first:] {
			frame.Patches = append(frame.Patches, p.Patch)
		}
		if frame.Patches == nil {
			frame.Patches, frame.Shortcut = frame.Shortcut, nil
		}
		c.messages[holds] = frame.Encode()
	}
	return c.messages[holds], c.version
}

func (c *Canvas) length(first int) (length int) {
	for _, p := range c.patches[first:] {
		length += patchHeaderBytes + len(p.Image)
	}
	return length
}
