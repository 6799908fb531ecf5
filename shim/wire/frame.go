// Package wire carries typed calls, with data flowing both ways, over one
// connection. The gateway-shim link and the guest protocol are both built on it.
//
// A connection is a yamux session, and each call is one stream of frames:
//
//	channel (1 byte) | length (4 bytes, big-endian) | payload
//
// The caller sends a method frame (the name) and a request frame (CBOR), then
// any data frames, then optionally an end frame. The callee sends any data
// frames, then one result or error frame (CBOR). Resetting the stream cancels
// the call.
package wire

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/fxamacker/cbor/v2"
)

// Channel says what a frame holds.
type Channel byte

const (
	methodFrame Channel = iota
	requestFrame
	endFrame
	resultFrame
	errorFrame

	// Data is a call's main byte stream: input one way, output the other.
	Data
	// Stderr is a command's second output.
	Stderr
	// Resize holds a terminal's columns and rows, two bytes each, big-endian.
	Resize
	// Part describes the Data that follows, in a call that carries several things.
	Part
)

const (
	headerBytes = 5
	// MaxDataBytes bounds a data frame. Send splits longer data.
	MaxDataBytes = 256 << 10
)

var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode())
	// File names and error texts from a guest need not be UTF-8.
	decoding = must(cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Marshal encodes a value as calls do.
func Marshal(value any) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal decodes what Marshal made.
func Unmarshal(data []byte, into any) error { return decoding.Unmarshal(data, into) }

func appendFrame(buf []byte, channel Channel, payload []byte) []byte {
	buf = binary.BigEndian.AppendUint32(append(buf, byte(channel)), uint32(len(payload)))
	return append(buf, payload...)
}

func readFrame(r io.Reader, maxMessage int) (Channel, []byte, error) {
	channel, size, err := readHeader(r, maxMessage)
	if err != nil {
		return 0, nil, err
	}
	payload := make([]byte, size)
	_, err = io.ReadFull(r, payload)
	return channel, payload, err
}

// readHeader refuses an oversized frame.
func readHeader(r io.Reader, maxMessage int) (Channel, int, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, 0, err
	}
	channel, size := Channel(header[0]), int64(binary.BigEndian.Uint32(header[1:]))
	limit := maxMessage
	if channel >= Data {
		limit = MaxDataBytes
	}
	if size > int64(limit) {
		return 0, 0, fmt.Errorf("frame of %d bytes is over the limit of %d", size, limit)
	}
	return channel, int(size), nil
}
