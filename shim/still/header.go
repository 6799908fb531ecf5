package still

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/rig"
)

// A picture that is decoded takes at most 4 bytes for each of maxPixels. Scaling
// it takes memory for each row and column too.
const (
	maxPixels = 32 << 20
	maxSide   = 1 << 16
)

var errProgressive = errors.New("it is not a baseline JPEG, as screenshots are")

// deepModels take 8 bytes a pixel.
var deepModels = []color.Model{color.RGBA64Model, color.NRGBA64Model, color.Gray16Model}

func (e Encoded) file() io.Reader {
	return base64.NewDecoder(base64.StdEncoding, strings.NewReader(string(e)))
}

func (e Encoded) header() (rig.Image, error) {
	config, format, err := image.DecodeConfig(e.file())
	most := maxPixels
	if slices.Contains(deepModels, config.ColorModel) {
		most /= 2
	}
	switch width, height := config.Width, config.Height; {
	case err != nil:
	case min(width, height) < 1 || max(width, height) > maxSide || width > most/height:
		err = fmt.Errorf("%d×%d is empty, or over %d pixels or %d a side", width, height, most, maxSide)
	case format == "jpeg" && !isBaseline(bufio.NewReaderSize(e.file(), 512)):
		err = errProgressive
	}
	if err != nil {
		return rig.Image{}, fmt.Errorf("read picture: %w", err)
	}
	return rig.Image{MediaType: "image/" + format, Width: config.Width, Height: config.Height, Base64: string(e)}, nil
}

// isBaseline finds a JPEG's frame among its opening segments. A progressive one
// takes five times the memory, and a pass over it all for each few bytes.
func isBaseline(file *bufio.Reader) bool {
	const baseline, extended, huffman, quantization, restart, firstApp = 0xc0, 0xc1, 0xc4, 0xdb, 0xdd, 0xe0
	for skip := 2; ; {
		_, _ = file.Discard(skip) // Peek tells of a failure.
		segment, err := file.Peek(4)
		if err != nil || segment[0] != 0xff {
			return false
		}
		if kind := segment[1]; kind != huffman && kind != quantization && kind != restart && (kind < firstApp || kind == 0xff) {
			return kind == baseline || kind == extended
		}
		skip = 2 + int(binary.BigEndian.Uint16(segment[2:]))
	}
}
