package still

import (
	"encoding/base64"
	"image"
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
	return picture.JPEG(size, quality)
}

// JPEG gives the picture as a JPEG file of that size.
func (p Picture) JPEG(size image.Point, quality int) ([]byte, error) {
	return encodeJPEG(p.resize(size).pixels, quality)
}
