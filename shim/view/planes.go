package view

import (
	"bytes"
	"compress/flate"
	"image"
	"sync"
)

// MaxPlanesPixels bounds a patch of Planes. Above it a PNG's headers hardly count.
const MaxPlanesPixels = 64 * 64

// deflaters cost more to make than to run on a glyph.
var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	return deflater
}}

// EncodePlanes gives the image of a patch of Planes.
func EncodePlanes(picture *image.RGBA) []byte {
	var green, red, blue []byte
	for y := picture.Rect.Min.Y; y < picture.Rect.Max.Y; y++ {
		for x := picture.Rect.Min.X; x < picture.Rect.Max.X; x++ {
			c := picture.RGBAAt(x, y)
			green, red, blue = append(green, c.G), append(red, c.R-c.G), append(blue, c.B-c.G)
		}
	}
	var encoded bytes.Buffer
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	deflater.Reset(&encoded)
	// Memory takes any write.
	_, _ = deflater.Write(append(append(green, red...), blue...))
	_ = deflater.Close()
	return encoded.Bytes()
}
