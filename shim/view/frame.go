// Package view is what a live view is made of, on a shim, a gateway and a
// client alike: frames, the patches that still show, and a terminal's feed.
package view

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
)

// The first byte of a binary message. A frame goes on, big-endian:
//
//	width (2) | height (2) | patches (2)
//	for each: x (2) | y (2) | width (2) | height (2) | format (1) | length (4) | image
//
// On the way to a gateway the patches of a shortcut follow, each with the top bit
// of its format set.
const (
	KindFrame byte = 1
	KindFeed  byte = 2
)

const (
	// MaxFrameBytes bounds an encoded frame.
	MaxFrameBytes = 16 << 20
	// maxSide bounds a screen, and so what a viewer must allocate to draw it.
	maxSide = 4096

	frameHeaderBytes = 7
	patchHeaderBytes = 13
	inShortcut       = 0x80
)

// Format is how a patch is encoded.
type Format byte

// The formats.
const (
	JPEG Format = 1
	PNG  Format = 2
	// Copy takes its pixels from another place on the screen, as it is before this
	// patch. Its image is that place: x (2) | y (2).
	Copy Format = 3
	// Fill is one colour. Its image is red (1) | green (1) | blue (1).
	Fill Format = 4
	// Planes is for patches as small as a letter. Its image is raw DEFLATE of every
	// pixel's green, then every red less its green, then every blue less its green.
	Planes Format = 5
)

// Patch is an image to be stretched over part of a screen.
type Patch struct {
	Area   image.Rectangle
	Format Format
	Image  []byte
}

// CopyPatch gives the patch that shows in area what was at source.
func CopyPatch(area image.Rectangle, source image.Point) Patch {
	return Patch{Area: area, Format: Copy, Image: appendShorts(nil, source.X, source.Y)}
}

// Source gives the place that a Copy reads.
func (p Patch) Source() image.Point {
	return image.Pt(int(binary.BigEndian.Uint16(p.Image)), int(binary.BigEndian.Uint16(p.Image[2:])))
}

// Frame is patches to be drawn in order on a screen of a size.
type Frame struct {
	Size    image.Point
	Patches []Patch
	// Shortcut, if there is one, makes the same picture as Patches on a screen that
	// shows the frame before. A Canvas takes a Copy only here, and gives a viewer
	// one or the other as its Patches.
	Shortcut []Patch
}

// Whole gives the frame in which one JPEG covers the screen.
func Whole(size image.Point, picture []byte) Frame {
	return Frame{Size: size, Patches: []Patch{{Area: image.Rectangle{Max: size}, Format: JPEG, Image: picture}}}
}

func (f Frame) length() int { return frameHeaderBytes + lengthOf(f.Patches) + lengthOf(f.Shortcut) }

func lengthOf(patches []Patch) (length int) {
	for _, patch := range patches {
		length += patchHeaderBytes + len(patch.Image)
	}
	return length
}

// Check refuses a frame that would cost a viewer more than its screen is worth.
// It reads each image's header, since images come from guests.
func (f Frame) Check() error {
	screen, all := image.Rectangle{Max: f.Size}, slices.Concat(f.Patches, f.Shortcut)
	switch {
	case screen.Empty() || max(f.Size.X, f.Size.Y) > maxSide:
		return fmt.Errorf("a screen of %v is empty or has a side over %d", f.Size, maxSide)
	case len(f.Patches) == 0 || len(all) > maxPatches/2:
		return fmt.Errorf("a frame has %d patches, and must have 1 to %d", len(all), maxPatches/2)
	case slices.ContainsFunc(f.Patches, func(p Patch) bool { return p.Format == Copy }):
		return errors.New("a copy is outside the shortcut")
	case f.length() > MaxFrameBytes/2:
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", f.length(), MaxFrameBytes/2)
	}
	for _, patch := range all {
		if err := patch.check(screen); err != nil {
			return fmt.Errorf("patch %v: %w", patch.Area, err)
		}
	}
	return nil
}

func (p Patch) check(screen image.Rectangle) error {
	if p.Area.Empty() || !p.Area.In(screen) {
		return errors.New("it is empty or off the screen")
	}
	readHeader := jpeg.DecodeConfig
	switch {
	case p.Format == PNG:
		readHeader = png.DecodeConfig
	case p.Format == Fill && len(p.Image) == 3, p.Format == Planes && p.Area.Dx()*p.Area.Dy() <= MaxPlanesPixels:
		return nil
	case p.Format == Copy && len(p.Image) == 4:
		if !p.Area.Sub(p.Area.Min).Add(p.Source()).In(screen) {
			return errors.New("its source is off the screen")
		}
		return nil
	case p.Format != JPEG:
		return fmt.Errorf("format %d is unknown, or does not fit %d bytes and that area", p.Format, len(p.Image))
	}
	header, err := readHeader(bytes.NewReader(p.Image))
	if err == nil && (header.Width > p.Area.Dx() || header.Height > p.Area.Dy()) {
		return fmt.Errorf("its image of %d×%d is larger than it", header.Width, header.Height)
	}
	return err
}

// Encode gives the frame as a binary message.
func (f Frame) Encode() []byte {
	message := append(make([]byte, 0, f.length()), KindFrame)
	message = appendShorts(message, f.Size.X, f.Size.Y, len(f.Patches)+len(f.Shortcut))
	return appendPatches(appendPatches(message, f.Patches, 0), f.Shortcut, inShortcut)
}

func appendPatches(message []byte, patches []Patch, flag Format) []byte {
	for _, patch := range patches {
		message = appendShorts(message, patch.Area.Min.X, patch.Area.Min.Y, patch.Area.Dx(), patch.Area.Dy())
		message = binary.BigEndian.AppendUint32(append(message, byte(patch.Format|flag)), uint32(len(patch.Image)))
		message = append(message, patch.Image...)
	}
	return message
}

func appendShorts(message []byte, numbers ...int) []byte {
	for _, n := range numbers {
		message = binary.BigEndian.AppendUint16(message, uint16(n))
	}
	return message
}

var errMalformed = errors.New("the frame is malformed")

// Parse is the inverse of Encode. The images share the message's memory.
func Parse(message []byte) (Frame, error) {
	short := func(at int) int { return int(binary.BigEndian.Uint16(message[at:])) }
	if len(message) < frameHeaderBytes || message[0] != KindFrame {
		return Frame{}, errMalformed
	}
	frame, count := Frame{Size: image.Pt(short(1), short(3))}, short(5)
	for message = message[frameHeaderBytes:]; len(message) >= patchHeaderBytes; {
		end := patchHeaderBytes + int(binary.BigEndian.Uint32(message[9:]))
		if end > len(message) {
			return Frame{}, errMalformed
		}
		x, y := short(0), short(2)
		patch := Patch{Area: image.Rect(x, y, x+short(4), y+short(6)), Format: Format(message[8] &^ inShortcut), Image: message[patchHeaderBytes:end:end]}
		switch {
		case message[8]&inShortcut != 0:
			frame.Shortcut = append(frame.Shortcut, patch)
		case frame.Shortcut != nil:
			return Frame{}, errMalformed
		default:
			frame.Patches = append(frame.Patches, patch)
		}
		message = message[end:]
	}
	if len(message) > 0 || len(frame.Patches)+len(frame.Shortcut) != count {
		return Frame{}, errMalformed
	}
	return frame, nil
}
