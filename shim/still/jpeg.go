package still

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"

	"golang.org/x/image/draw"
)

// Size gives the picture's size without decoding it.
func (e Encoded) Size() (image.Point, error) {
	header, err := e.header()
	return image.Pt(header.Width, header.Height), err
}

// JPEG gives the picture as a JPEG file of that size. One that is a JPEG of that
// size already is encoded again only for a quality below a still's.
func (e Encoded) JPEG(size image.Point, quality int) ([]byte, error) {
	header, err := e.header()
	if err != nil {
		return nil, err
	}
	resize := image.Pt(header.Width, header.Height) != size
	if header.MediaType == "image/jpeg" && !resize && quality >= Quality {
		return base64.StdEncoding.DecodeString(string(e))
	}
	picture, err := e.Decode()
	if err != nil {
		return nil, err
	}
	// The encoder is several times slower on any other layout.
	pixels := image.NewRGBA(image.Rectangle{Max: size})
	if resize {
		draw.BiLinear.Scale(pixels, pixels.Rect, picture.pixels, picture.Bounds(), draw.Src, nil)
	} else {
		draw.Draw(pixels, pixels.Rect, picture.pixels, picture.Bounds().Min, draw.Src)
	}
	var file bytes.Buffer
	if err := jpeg.Encode(&file, pixels, &jpeg.Options{Quality: quality}); err != nil {
		return nil, fmt.Errorf("encode picture: %w", err)
	}
	return file.Bytes(), nil
}
