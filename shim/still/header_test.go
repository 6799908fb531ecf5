package still

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"testing"

	"gotest.tools/v3/assert"
)

func encoded(file []byte) Encoded { return Encoded(base64.StdEncoding.EncodeToString(file)) }

func smallJPEG(t testing.TB) []byte {
	var file bytes.Buffer
	assert.NilError(t, jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	return file.Bytes()
}

// claiming gives a PNG of one pixel whose header states another size.
func claiming(t testing.TB, pixel image.Image, width, height uint32) []byte {
	var buffer bytes.Buffer
	assert.NilError(t, png.Encode(&buffer, pixel))
	file := buffer.Bytes()
	binary.BigEndian.PutUint32(file[16:], width)
	binary.BigEndian.PutUint32(file[20:], height)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return file
}

var dot = image.Rect(0, 0, 1, 1)

func TestCostlyPicturesAreRefusedUnread(t *testing.T) {
	progressive := bytes.Replace(smallJPEG(t), []byte{0xff, 0xc0}, []byte{0xff, 0xc2}, 1)
	// The decoder skips a comment, whatever that looks like.
	disguised := append([]byte{0xff, 0xd8, 0xff, 0xfe, 0, 6, 0xff, 0xc0, 0, 0}, progressive[2:]...)
	for name, test := range map[string]struct {
		file []byte
		want string
	}{
		"one long row": {claiming(t, image.NewRGBA(dot), maxPixels, 1), "a side"},
		"deep colour":  {claiming(t, image.NewRGBA64(dot), 8192, 4096), "over 16777216 pixels"},
		"progressive":  {progressive, "baseline"},
		"disguised":    {disguised, "baseline"},
	} {
		_, err := encoded(test.file).Decode()
		assert.ErrorContains(t, err, test.want, name)
	}
	for _, file := range [][]byte{smallJPEG(t), claiming(t, image.NewRGBA64(dot), 1, 1)} {
		_, err := encoded(file).Decode()
		assert.NilError(t, err)
	}
}

func FuzzPictures(f *testing.F) {
	f.Add(smallJPEG(f))
	f.Add(claiming(f, image.NewRGBA64(dot), 1, 1))
	f.Fuzz(func(t *testing.T, file []byte) {
		size, err := encoded(file).Size()
		if err != nil || size.X*size.Y > 1<<16 { // Larger ones are only slower.
			return
		}
		if picture, err := encoded(file).Decode(); err == nil {
			assert.Equal(t, picture.Bounds().Size(), size)
		}
	})
}
