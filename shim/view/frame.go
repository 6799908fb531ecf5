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
)

// The first byte of a binary message. A frame goes on, big-endian:
//
//	width (2) | height (2) | patches (2)
//	for each: x (2) | y (2) | width (2) | height (2) | format (1) | length (4) | image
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
)

// Format is how a patch is encoded.
type Format byte

// The formats.
const (
	JPEG Format = 1
	PNG  Format = 2
)

// Patch is an image to be stretched over part of a screen.
type Patch struct {
	Area   image.Rectangle
	Format Format
	Image  []byte
}

// Frame is patches to be drawn in order on a screen of a size.
type Frame struct {
	Size    image.Point
	Patches []Patch
}

// Whole gives the frame in which one JPEG covers the screen.
func Whole(size image.Point, picture []byte) Frame {
	return Frame{Size: size, Patches: []Patch{{Area: image.Rectangle{Max: size}, Format: JPEG, Image: picture}}}
}

func (f Frame) length() int {
	length := frameHeaderBytes
	for _, patch := range f.Patches {
		length += patchHeaderBytes + len(patch.Image)
	}
	return length
}

// Check refuses a frame that would cost a viewer more than its screen is worth.
// It reads each image's header, since images come from guests.
func (f Frame) Check() error {
	screen := image.Rectangle{Max: f.Size}
	switch {
	case screen.Empty() || max(f.Size.X, f.Size.Y) > maxSide:
		return fmt.Errorf("a screen of %v is empty or has a side over %d", f.Size, maxSide)
	case len(f.Patches) == 0 || len(f.Patches) > maxPatches/2:
		return fmt.Errorf("a frame has %d patches, and must have 1 to %d", len(f.Patches), maxPatches/2)
	case f.length() > MaxFrameBytes/2:
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", f.length(), MaxFrameBytes/2)
	}
	for _, patch := range f.Patches {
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
	if p.Format == PNG {
		readHeader = png.DecodeConfig
	} else if p.Format != JPEG {
		return fmt.Errorf("format %d is unknown", p.Format)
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
	message = appendShorts(message, f.Size.X, f.Size.Y, len(f.Patches))
	for _, patch := range f.Patches {
		message = appendShorts(message, patch.Area.Min.X, patch.Area.Min.Y, patch.Area.Dx(), patch.Area.Dy())
		message = binary.BigEndian.AppendUint32(append(message, byte(patch.Format)), uint32(len(patch.Image)))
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
		frame.Patches = append(frame.Patches, Patch{
			Area: image.Rect(x, y, x+short(4), y+short(6)), Format: Format(message[8]), Image: message[patchHeaderBytes:end:end],
		})
		message = message[end:]
	}
	if len(message) > 0 || len(frame.Patches) != count {
		return Frame{}, errMalformed
	}
	return frame, nil
}
