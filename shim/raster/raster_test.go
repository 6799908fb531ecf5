package raster_test

import (
	"image"
	"image/color"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rigs/rigs/shim/raster"
)

func TestChangesCoverEachChangeOnceAndTightly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := image.NewRGBA(image.Rect(0, 0, 300, 100))
		part := image.NewRGBA(image.Rect(rapid.IntRange(0, 99).Draw(t, "left"), rapid.IntRange(0, 49).Draw(t, "top"), 299, 99))
		points := rapid.SliceOf(rapid.Custom(func(t *rapid.T) image.Point {
			return image.Pt(rapid.IntRange(part.Rect.Min.X, 298).Draw(t, "x"), rapid.IntRange(part.Rect.Min.Y, 98).Draw(t, "y"))
		})).Draw(t, "points")
		for _, p := range points {
			part.Set(p.X, p.Y, color.White)
		}
		changes := raster.Changes(whole, part)
		for _, p := range points {
			if !slices.ContainsFunc(changes, p.In) {
				t.Fatalf("%v is in none of %v", p, changes)
			}
		}
		for i, change := range changes {
			var bounds image.Rectangle
			for _, p := range points {
				if p.In(change) {
					bounds = bounds.Union(image.Rect(p.X, p.Y, p.X+1, p.Y+1))
				}
			}
			if bounds != change || slices.ContainsFunc(changes[:i], change.Overlaps) {
				t.Fatalf("%v is loose around %v, or overlaps another of %v", change, bounds, changes)
			}
		}
	})
}
