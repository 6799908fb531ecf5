package still

import (
	"encoding/binary"
	"image"
	"runtime"
	"slices"

	"golang.org/x/image/draw"
	"golang.org/x/sync/errgroup"
)

const (
	// blockSide is that of the unit in which a JPEG is coded, at 4:2:0.
	blockSide = 16
	// bandPixels is about a third of a millisecond's work.
	bandPixels = 256 << 10

	markerFrame, markerScan, markerInterval, markerRestart = 0xc0, 0xda, 0xdd, 0xd0
	markerBytes                                            = 2
)

// encodeJPEG encodes bands of the picture at once. Their files share their tables,
// so their scans, with restart markers between them, are the scan of the whole.
func encodeJPEG(picture image.Image, quality int) ([]byte, error) {
	pixels, ok := picture.(*image.RGBA)
	if !ok {
		pixels = image.NewRGBA(picture.Bounds())
		draw.Draw(pixels, pixels.Rect, picture, pixels.Rect.Min, draw.Src)
	}
	size := pixels.Rect.Size()
	height := max(1, bandPixels/max(1, size.X)/blockSide) * blockSide
	if size.Y <= height || size.Y > maxJPEGSide {
		return compress(pixels, quality)
	}
	files := make([][]byte, (size.Y+height-1)/height)
	var encoders errgroup.Group
	encoders.SetLimit(runtime.GOMAXPROCS(0))
	for i := range files {
		band := image.Rect(0, i*height, size.X, (i+1)*height).Add(pixels.Rect.Min)
		encoders.Go(func() (err error) {
			files[i], err = compress(pixels.SubImage(band).(*image.RGBA), quality)
			return err
		})
	}
	if err := encoders.Wait(); err != nil {
		return nil, err
	}
	return joinBands(files, size.Y, (size.X+blockSide-1)/blockSide*height/blockSide), nil
}

func joinBands(files [][]byte, height, blocksInBand int) []byte {
	const heightOffset = 5
	first := files[0]
	frame, _ := segment(first, markerFrame)
	binary.BigEndian.PutUint16(first[frame+heightOffset:], uint16(height))
	scan, data := segment(first, markerScan)
	parts := [][]byte{first[:scan], binary.BigEndian.AppendUint16([]byte{0xff, markerInterval, 0, 4}, uint16(blocksInBand)), first[scan:data]}
	for i, file := range files {
		if i < len(files)-1 {
			// In place of the marker that ends the file.
			file[len(file)-1] = markerRestart + byte(i%8)
		}
		parts = append(parts, file[data:])
	}
	return slices.Concat(parts...)
}

// segment finds a part of the header of a file that compress made.
func segment(file []byte, marker byte) (start, end int) {
	for end = markerBytes; file[start+1] != marker; {
		start, end = end, end+markerBytes+int(binary.BigEndian.Uint16(file[end+markerBytes:]))
	}
	return start, end
}
