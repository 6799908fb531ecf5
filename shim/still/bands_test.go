package still

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"
)

func TestJoinedBandsDecodeAsOneFileDoes(t *testing.T) {
	canvas := image.NewRGBA(image.Rect(0, 0, 4100, 600))
	_, _ = rand.NewChaCha8([32]byte{}).Read(canvas.Pix[:len(canvas.Pix)/3])
	for _, area := range []image.Rectangle{image.Rect(7, 9, 1287, 202), image.Rect(0, 0, 1001, 523), image.Rect(0, 100, 4100, 600)} {
		picture := canvas.SubImage(area).(*image.RGBA)
		decode := func(file []byte, err error) *image.YCbCr {
			var decoded image.Image
			if err == nil {
				decoded, err = jpeg.Decode(bytes.NewReader(file))
			}
			if err != nil || decoded.Bounds().Size() != area.Size() {
				t.Fatalf("%v: the size is wrong, or %v", area, err)
			}
			return decoded.(*image.YCbCr)
		}
		got, want := decode(encodeJPEG(picture, Quality)), decode(compress(picture, Quality))
		if !bytes.Equal(got.Y, want.Y) || !bytes.Equal(got.Cb, want.Cb) || !bytes.Equal(got.Cr, want.Cr) {
			t.Errorf("%v: the pixels differ", area)
		}
	}
}
