package desktop

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rigs/rigs/shim/raster"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/view"
)

const (
	tileSide = 32
	// patchCost is about what a patch's headers cost, in flat pixels.
	patchCost = 2048
	// largeArea is that of a window, and less than any screen.
	largeArea = 256 * 256
	// smallestPhoto is the least that repays a JPEG's headers.
	smallestPhoto = 64 * 64
	// bandHeight keeps a few colourful icons from costing a whole area its palette.
	bandHeight = 128
	// maxParts bounds the patches of one frame, well within what a frame may hold.
	maxParts = 1024
)

// encodeFrame gives the patches that show changes: lossless where the screen is
// flat, as text and windows are, and JPEG where it is like a photograph. It brings
// shown, which is the screen as the frame before left it, up to date.
func encodeFrame(shown, screen *image.RGBA, changes []image.Rectangle, quality view.Quality) (view.Frame, error) {
	frame := view.Frame{Size: screen.Rect.Max}
	if shown.Rect != screen.Rect {
		*shown, changes = *image.NewRGBA(screen.Rect), []image.Rectangle{screen.Rect}
	} else {
		frame.Shortcut = scrollShortcut(shown, screen, union(changes))
	}
	for _, area := range gather(changes) {
		if raster.Pixels(area) >= largeArea {
			// One patch under the rest, on a grid, tells a canvas that it can forget
			// the last frame of a scroll or a film.
			area = snap(area).Intersect(screen.Rect)
			frame.Patches = append(frame.Patches, view.Patch{Area: area, Format: view.Fill, Image: make([]byte, 3)})
		}
		frame.Patches = append(frame.Patches, divide(screen, area, maxParts-len(frame.Patches))...)
		draw.Draw(shown, area, screen, area.Min, draw.Src)
	}
	var encoders errgroup.Group
	encoders.SetLimit(runtime.GOMAXPROCS(0))
	for _, patches := range [][]view.Patch{frame.Patches, frame.Shortcut} {
		for i := range patches {
			if patches[i].Image == nil {
				encoders.Go(func() error { return encodePatch(&patches[i], screen, quality) })
			}
		}
	}
	return frame, encoders.Wait()
}

// scrollShortcut gives patches, without their images, that move what has scrolled
// within changed and then mend the rest. It gives none if nothing has scrolled.
func scrollShortcut(shown, screen *image.RGBA, changed image.Rectangle) []view.Patch {
	if raster.Pixels(changed) < largeArea {
		return nil
	}
	moved, source := raster.Scrolled(shown, screen, changed)
	if raster.Pixels(moved) < largeArea/2 {
		return nil
	}
	draw.Draw(shown, moved, shown, source, draw.Src) //nolint:gocritic // a copy within one picture
	patches := []view.Patch{view.CopyPatch(moved, source)}
	for _, area := range gather(raster.Changes(shown, screen.SubImage(changed).(*image.RGBA))) {
		patches = append(patches, divide(screen, area, maxParts/2-len(patches))...)
		draw.Draw(shown, area, screen, area.Min, draw.Src)
	}
	return patches
}

func encodePatch(patch *view.Patch, screen *image.RGBA, quality view.Quality) (err error) {
	part := screen.SubImage(patch.Area).(*image.RGBA)
	if patch.Format == view.JPEG {
		fitted := quality.Fit(screen.Rect.Max)
		size := image.Pt(max(1, part.Rect.Dx()*fitted.X/screen.Rect.Dx()), max(1, part.Rect.Dy()*fitted.Y/screen.Rect.Dy()))
		patch.Image, err = still.Of(part).JPEG(size, quality.JPEG)
		return err
	}
	picture := simplify(part)
	if indexed, ok := picture.(*image.Paletted); ok && len(indexed.Palette) == 1 {
		patch.Format, patch.Image = view.Fill, bytes.Clone(part.Pix[:3])
		return nil
	}
	if patch.Image, err = encodePNG(picture); raster.Pixels(patch.Area) <= view.MaxPlanesPixels {
		if planes := view.EncodePlanes(part); len(planes) < len(patch.Image) {
			patch.Format, patch.Image = view.Planes, planes
		}
	}
	return err
}

// gather joins areas that are cheaper as one.
func gather(areas []image.Rectangle) (joined []image.Rectangle) {
	for _, area := range areas {
		for {
			near := slices.IndexFunc(joined, func(other image.Rectangle) bool {
				return raster.Pixels(area.Union(other)) <= 2*(raster.Pixels(area)+raster.Pixels(other))+patchCost
			})
			if near < 0 {
				break
			}
			area = area.Union(joined[near])
			joined = slices.Delete(joined, near, near+1)
		}
		joined = append(joined, area)
	}
	return joined
}

func snap(area image.Rectangle) image.Rectangle {
	area.Max = area.Max.Add(image.Pt(tileSide-1, tileSide-1))
	return image.Rectangle{Min: area.Min.Div(tileSide).Mul(tileSide), Max: area.Max.Div(tileSide).Mul(tileSide)}
}

// divide gives an area's patches, without their images. An area that would need
// more than most is one photograph.
func divide(screen *image.RGBA, area image.Rectangle, most int) (patches []view.Patch) {
	regions := raster.Group(area, image.Pt(tileSide, tileSide), func(tile image.Rectangle) view.Format { return formatOf(screen, tile) })
	isPhoto := func(r raster.Region[view.Format]) bool {
		return r.Class == view.JPEG && raster.Pixels(r.Area) >= smallestPhoto
	}
	if !slices.ContainsFunc(regions, isPhoto) {
		regions = []raster.Region[view.Format]{{Area: area, Class: view.PNG}}
	}
	for _, region := range regions {
		if isPhoto(region) {
			patches = append(patches, view.Patch{Area: region.Area, Format: view.JPEG})
			continue
		}
		for band := region.Area; !band.Empty(); band.Min.Y += bandHeight {
			patches = append(patches, view.Patch{Area: band.Intersect(image.Rect(band.Min.X, band.Min.Y, band.Max.X, band.Min.Y+bandHeight)), Format: view.PNG})
		}
	}
	if len(patches) > max(1, most) {
		return []view.Patch{{Area: area, Format: view.JPEG}}
	}
	return patches
}

// formatOf takes a tile for a photograph if under a quarter of its pixels repeat
// the one to their left.
func formatOf(screen *image.RGBA, tile image.Rectangle) view.Format {
	wanted := raster.Pixels(tile) / 4
	for y := tile.Min.Y; y < tile.Max.Y && wanted > 0; y++ {
		for row := raster.Row(screen, tile, y); len(row) >= 2*raster.PixelBytes; row = row[raster.PixelBytes:] {
			if pair := binary.LittleEndian.Uint64(row); uint32(pair) == uint32(pair>>32) {
				wanted--
			}
		}
	}
	if wanted > 0 {
		return view.JPEG
	}
	return view.PNG
}

// simplify gives the picture with a palette, if it has few enough colours.
func simplify(picture *image.RGBA) image.Image {
	indexed := &image.Paletted{Pix: make([]byte, 0, raster.Pixels(picture.Rect)), Stride: picture.Rect.Dx(), Rect: picture.Rect}
	indexes := map[uint32]byte{}
	var last uint32
	var index byte
	for y := picture.Rect.Min.Y; y < picture.Rect.Max.Y; y++ {
		for row := raster.Row(picture, picture.Rect, y); len(row) >= raster.PixelBytes; row = row[raster.PixelBytes:] {
			if pixel := binary.LittleEndian.Uint32(row); pixel != last || len(indexes) == 0 {
				var known bool
				if index, known = indexes[pixel]; !known {
					if len(indexes) == 256 {
						return picture
					}
					index = byte(len(indexes))
					indexes[pixel], indexed.Palette = index, append(indexed.Palette, color.NRGBA{row[0], row[1], row[2], 0xff})
				}
				last = pixel
			}
			indexed.Pix = append(indexed.Pix, index)
		}
	}
	return indexed
}

// pngBuffers keeps compressors, which cost more to make than to run on a glyph.
type pngBuffers struct{ pool sync.Pool }

func (b *pngBuffers) Get() *png.EncoderBuffer {
	buffer, _ := b.pool.Get().(*png.EncoderBuffer)
	return buffer
}

func (b *pngBuffers) Put(buffer *png.EncoderBuffer) { b.pool.Put(buffer) }

var (
	tightPNG = png.Encoder{BufferPool: new(pngBuffers)}
	quickPNG = png.Encoder{BufferPool: new(pngBuffers), CompressionLevel: png.BestSpeed}
)

func encodePNG(picture image.Image) ([]byte, error) {
	encoder := &tightPNG
	if raster.Pixels(picture.Bounds()) >= largeArea {
		encoder = &quickPNG
	}
	var file bytes.Buffer
	if err := encoder.Encode(&file, picture); err != nil {
		return nil, fmt.Errorf("encode PNG: %w", err)
	}
	return file.Bytes(), nil
}
