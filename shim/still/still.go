// Package still fits pictures of a screen to what agents are sent. The pictures
// come from guests, so their size is checked before they are decoded.
package still

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/jpeg" // for image.Decode
	"image/png"
	"math"

	"golang.org/x/image/draw"

	"github.com/rigs/rigs/shim/rig"
)

const (
	// MaxWidth caps a still's width.
	MaxWidth = 1280
	// MaxHeight caps its height.
	MaxHeight = 800
	// Quality is that of JPEG stills.
	Quality = 80
	// maxPassedBytes is more base64 than any honest picture within the cap needs.
	maxPassedBytes = 8 << 20
)

// Encoded is a JPEG or PNG file in base64.
type Encoded string

// Picture is a decoded picture that remembers its format.
type Picture struct {
	pixels image.Image
	format string
}

// Fit gives the picture within the cap. One that fits is passed on untouched.
func (e Encoded) Fit() (rig.Image, error) {
	whole, err := e.header()
	if err != nil || whole.Width <= MaxWidth && whole.Height <= MaxHeight && len(e) <= maxPassedBytes {
		return whole, err
	}
	picture, err := e.Decode()
	if err != nil {
		return rig.Image{}, err
	}
	return picture.Fit()
}

// Decode gives the picture's pixels.
func (e Encoded) Decode() (Picture, error) {
	if _, err := e.header(); err != nil {
		return Picture{}, err
	}
	pixels, format, err := image.Decode(e.file())
	if err != nil {
		return Picture{}, fmt.Errorf("decode picture: %w", err)
	}
	return Picture{pixels: pixels, format: format}, nil
}

// Bounds gives the picture's area.
func (p Picture) Bounds() image.Rectangle { return p.pixels.Bounds() }

// Crop gives the part of the picture inside area.
func (p Picture) Crop(area image.Rectangle) Picture {
	area = area.Intersect(p.Bounds())
	part := image.NewRGBA(image.Rectangle{Max: area.Size()})
	draw.Draw(part, part.Rect, p.pixels, area.Min, draw.Src)
	return Picture{pixels: part, format: p.format}
}

// FitScale gives the factor that makes a size just fit the cap.
func FitScale(width, height int) float64 {
	return min(MaxWidth/float64(width), MaxHeight/float64(height))
}

// Of gives the picture of pixels, which it keeps and does not change.
func Of(pixels *image.RGBA) Picture { return Picture{pixels: pixels, format: "jpeg"} }

// Scale gives the picture larger or smaller by a factor.
func (p Picture) Scale(factor float64) Picture {
	scaled := func(n int) int { return max(1, int(math.Round(float64(n)*factor))) }
	return p.resize(image.Pt(scaled(p.Bounds().Dx()), scaled(p.Bounds().Dy())))
}

func (p Picture) resize(size image.Point) Picture {
	if size == p.Bounds().Size() {
		return p
	}
	pixels := image.NewRGBA(image.Rectangle{Max: size})
	draw.BiLinear.Scale(pixels, pixels.Rect, p.pixels, p.Bounds(), draw.Src, nil)
	return Picture{pixels: pixels, format: p.format}
}

// Fit encodes the picture, shrunk to the cap if it is larger.
func (p Picture) Fit() (rig.Image, error) {
	p = p.Scale(min(1, FitScale(p.Bounds().Dx(), p.Bounds().Dy())))
	encoded, err := p.Encode()
	if err != nil {
		return rig.Image{}, err
	}
	return encoded.header()
}

// Tiles cuts a tall picture, from the top, into at most that many parts. Each fits
// the cap at the picture's own scale, or at the cap's width if it is wider.
func (p Picture) Tiles(most int) ([]rig.Image, error) {
	bounds := p.Bounds()
	step := TileHeight(bounds.Dx())
	var tiles []rig.Image
	for y := bounds.Min.Y; y < bounds.Max.Y && len(tiles) < most; y += step {
		tile, err := p.Crop(image.Rect(bounds.Min.X, y, bounds.Max.X, y+step)).Fit()
		if err != nil {
			return nil, err
		}
		tiles = append(tiles, tile)
	}
	return tiles, nil
}

// TileHeight gives how many rows of a picture that wide go into one tile.
func TileHeight(width int) int { return max(MaxHeight, width*MaxHeight/MaxWidth) }

// Encode gives the picture in the format that it came in.
func (p Picture) Encode() (Encoded, error) {
	if p.format != "png" {
		file, err := encodeJPEG(p.pixels, Quality)
		return Encoded(base64.StdEncoding.EncodeToString(file)), err
	}
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, p.pixels); err != nil {
		return "", fmt.Errorf("encode picture: %w", err)
	}
	return Encoded(base64.StdEncoding.EncodeToString(file.Bytes())), nil
}
