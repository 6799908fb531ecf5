package raster

import (
	"hash/maphash"
	"image"
)

// sampledColumns is how many columns of tiles vote on how far a picture has moved.
const sampledColumns = 6

// Scrolled finds the part of area whose content has moved up or down between two
// pictures, and where in area it was. Some of its pixels may have changed besides.
func Scrolled(before, after *image.RGBA, area image.Rectangle) (moved image.Rectangle, source image.Point) {
	shift := image.Pt(0, likeliestShift(before, after, area))
	if shift.Y == 0 {
		return moved, source
	}
	hasMoved := func(tile image.Rectangle) bool {
		return !same(before, after, tile, image.Point{}) && same(before, after, tile, shift)
	}
	for _, region := range Group(area.Intersect(area.Sub(shift)), changeTile, hasMoved) {
		moved = moved.Union(region.Area)
	}
	return moved, moved.Min.Add(shift)
}

// likeliestShift gives the most common distance from a piece of a row to its one
// twin in before, or 0.
func likeliestShift(before, after *image.RGBA, area image.Rectangle) (best int) {
	const repeated = -1
	seed, votes, rows := maphash.MakeSeed(), map[int]int{}, make(map[uint64]int, area.Dy())
	for x := area.Min.X; x < area.Max.X; x += max(changeTile.X, area.Dx()/sampledColumns) {
		column := area.Intersect(image.Rect(x, area.Min.Y, x+changeTile.X, area.Max.Y))
		clear(rows)
		for y := area.Min.Y; y < area.Max.Y; y++ {
			sum, place := maphash.Bytes(seed, Row(before, column, y)), y
			if _, seen := rows[sum]; seen {
				place = repeated
			}
			rows[sum] = place
		}
		for y := area.Min.Y; y < area.Max.Y; y++ {
			if was, found := rows[maphash.Bytes(seed, Row(after, column, y))]; found && was != repeated && was != y {
				if votes[was-y]++; votes[was-y] > votes[best] {
					best = was - y
				}
			}
		}
	}
	return best
}
