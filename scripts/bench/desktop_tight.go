package main

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"
)

// The numbers of VNC's Tight encoding.
const (
	tightFill, tightJPEG, tightFiltered = 8, 9, 4
	tightPlain, tightPalette            = 0, 1
	tightLeastCompressed                = 12
)

// tightDecoder holds the four zlib streams of a connection.
type tightDecoder [4]struct {
	input    bytes.Buffer
	inflated io.Reader
}

func (t *tightDecoder) decode(in *rfbReader, size image.Point) (image.Image, error) {
	control := in.number(1)
	for i := range t {
		if control>>i&1 == 1 {
			t[i].input.Reset()
			t[i].inflated = nil
		}
	}
	kind, filter := control>>4, tightPlain
	switch {
	case kind == tightFill:
		return image.NewUniform(rgb(in.bytes(3))), nil
	case kind == tightJPEG:
		return jpeg.Decode(bytes.NewReader(tightChunk(in)))
	case kind&tightFiltered != 0:
		filter = in.number(1)
	}
	var palette []byte
	bits := 24
	if filter == tightPalette {
		if palette, bits = in.bytes(3*(in.number(1)+1)), 8; len(palette) == 2*3 {
			bits = 1
		}
	} else if filter != tightPlain {
		return nil, fmt.Errorf("filter %d is unknown", filter)
	}
	stride := (size.X*bits + 7) / 8
	data, err := t.inflate(in, kind%len(t), stride*size.Y)
	picture := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x, row := 0, data[y*stride:]; x < size.X; x++ {
			switch bits {
			case 1:
				picture.SetRGBA(x, y, rgb(palette[3*(row[x/8]>>(7-x%8)&1):]))
			case 8:
				picture.SetRGBA(x, y, rgb(palette[3*int(row[x]):]))
			default:
				picture.SetRGBA(x, y, rgb(row[3*x:]))
			}
		}
	}
	return picture, err
}

func (t *tightDecoder) inflate(in *rfbReader, stream, length int) (data []byte, err error) {
	if length < tightLeastCompressed {
		return in.bytes(length), nil
	}
	s, data := &t[stream], make([]byte, length)
	if s.input.Write(tightChunk(in)); s.inflated == nil {
		if s.inflated, err = zlib.NewReader(&s.input); err != nil {
			return data, err
		}
	}
	_, err = io.ReadFull(s.inflated, data)
	return data, err
}

// tightChunk reads a length of 7, 14 or 22 bits, and that many bytes.
func tightChunk(in *rfbReader) []byte {
	length := in.number(1)
	if length>>7 == 1 {
		if length = length&0x7f | in.number(1)<<7; length>>14 == 1 {
			length = length&0x3fff | in.number(1)<<14
		}
	}
	return in.bytes(length)
}

func rgb(data []byte) color.RGBA { return color.RGBA{data[0], data[1], data[2], 0xff} }
