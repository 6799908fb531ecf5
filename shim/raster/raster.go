// Package raster finds the parts of a picture that matter: what has changed, or
// what is alike. It takes any four bytes as a pixel, whatever their order.
package raster

import (
	"bytes"
	"image"
)

// PixelBytes is the size of a pixel.
const PixelBytes = 4

// Region is a rectangle of tiles that have one class.
type Region[Class comparable] struct {
	Area  image.Rectangle
	Class Class
}

// Group cuts area into tiles, and joins those of one class into rectangles. It
// leaves out the zero class.
func Group[Class comparable](area image.Rectangle, tile image.Point, classify func(image.Rectangle) Class) []Region[Class] {
	var regions []Region[Class]
	var none Class
	// growing finds a region by the row of tiles that would extend it.
	growing := map[Region[Class]]int{}
	for y := area.Min.Y; y < area.Max.Y; y += tile.Y {
		bottom := min(y+tile.Y, area.Max.Y)
		var runs []Region[Class]
		for x := area.Min.X; x < area.Max.X; x += tile.X {
			part := image.Rect(x, y, min(x+tile.X, area.Max.X), bottom)
			if class, last := classify(part), len(runs)-1; last >= 0 && runs[last].Class == class {
				runs[last].Area.Max.X = part.Max.X
			} else {
				runs = append(runs, Region[Class]{part, class})
			}
		}
		for _, run := range runs {
			if run.Class == none {
				continue
			}
			i, ok := growing[run]
			if !ok {
				i, regions = len(regions), append(regions, run)
			}
			regions[i].Area.Max.Y = bottom
			run.Area.Min.Y, run.Area.Max.Y = bottom, min(bottom+tile.Y, area.Max.Y)
			growing[run] = i
		}
	}
	return regions
}

// Row gives the pixels of area on one line.
func Row(picture *image.RGBA, area image.Rectangle, y int) []byte {
	return picture.Pix[picture.PixOffset(area.Min.X, y):][:area.Dx()*PixelBytes]
}

// changeTile is the unit in which pictures are compared.
var changeTile = image.Pt(64, 16)

// same reports whether area of after is as before was at that area, shifted.
func same(before, after *image.RGBA, area image.Rectangle, shift image.Point) bool {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		if !bytes.Equal(Row(before, area.Add(shift), y+shift.Y), Row(after, area, y)) {
			return false
		}
	}
	return true
}

// Changes gives tight rectangles, none overlapping, around all that differs
// between part and the same place in whole.
func Changes(whole, part *image.RGBA) []image.Rectangle {
	differs := func(area image.Rectangle) bool { return !same(whole, part, area, image.Point{}) }
	var changes []image.Rectangle
	for _, region := range Group(part.Rect, changeTile, differs) {
		r := region.Area
		for !differs(image.Rect(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+1)) {
			r.Min.Y++
		}
		for !differs(image.Rect(r.Min.X, r.Max.Y-1, r.Max.X, r.Max.Y)) {
			r.Max.Y--
		}
		for !differs(image.Rect(r.Min.X, r.Min.Y, r.Min.X+1, r.Max.Y)) {
			r.Min.X++
		}
		for !differs(image.Rect(r.Max.X-1, r.Min.Y, r.Max.X, r.Max.Y)) {
			r.Max.X--
		}
		changes = append(changes, r)
	}
	return changes
}

// Pixels counts the pixels of a rectangle.
func Pixels(area image.Rectangle) int { return area.Dx() * area.Dy() }
