// Package viewtest draws frames as a viewer does, for tests and the benchmark.
package viewtest

import (
	"bytes"
	"compress/flate"
	"fmt"
	"image"
	"image/color"
	"io"

	"golang.org/x/image/draw"

	"github.com/rigs/rigs/shim/view"
)

// Draw paints a frame's patches on screen, which it first gives the frame's size.
func Draw(screen *image.RGBA, frame view.Frame) error {
	if screen.Rect.Max != frame.Size {
		*screen = *image.NewRGBA(image.Rectangle{Max: frame.Size})
	}
	for _, patch := range frame.Patches {
		switch patch.Format {
		case view.Copy:
			draw.Draw(screen, patch.Area, screen, patch.Source(), draw.Src)
		case view.Fill:
			draw.Draw(screen, patch.Area, image.NewUniform(color.RGBA{patch.Image[0], patch.Image[1], patch.Image[2], 0xff}), image.Point{}, draw.Src)
		case view.Planes:
			if err := drawPlanes(screen, patch); err != nil {
				return err
			}
		default:
			picture, _, err := image.Decode(bytes.NewReader(patch.Image))
			if err != nil {
				return fmt.Errorf("decode patch %v: %w", patch.Area, err)
			}
			if picture.Bounds().Size() == patch.Area.Size() {
				draw.Draw(screen, patch.Area, picture, image.Point{}, draw.Src)
			} else {
				draw.NearestNeighbor.Scale(screen, patch.Area, picture, picture.Bounds(), draw.Src, nil)
			}
		}
	}
	return nil
}

func drawPlanes(screen *image.RGBA, patch view.Patch) error {
	width, count := patch.Area.Dx(), patch.Area.Dx()*patch.Area.Dy()
	planes := make([]byte, 3*count)
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(patch.Image)), planes); err != nil {
		return fmt.Errorf("inflate patch %v: %w", patch.Area, err)
	}
	for i, green := range planes[:count] {
		screen.SetRGBA(patch.Area.Min.X+i%width, patch.Area.Min.Y+i/width, color.RGBA{planes[count+i] + green, green, planes[2*count+i] + green, 0xff})
	}
	return nil
}
