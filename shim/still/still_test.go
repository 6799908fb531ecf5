package still_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"
	"image/png"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/still"
)

func blank(t *testing.T, width, height int) still.Encoded {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return still.Encoded(base64.StdEncoding.EncodeToString(file.Bytes()))
}

func TestFit(t *testing.T) {
	for from, want := range map[image.Point]image.Point{
		{1280, 800}: {1280, 800}, {320, 240}: {320, 240}, {1440, 810}: {1280, 720}, {1, 4000}: {1, 800},
	} {
		encoded := blank(t, from.X, from.Y)
		got, err := encoded.Fit()
		if err != nil || image.Pt(got.Width, got.Height) != want || got.MediaType != "image/png" {
			t.Errorf("%v gave a %s of %d×%d, %v; want %v", from, got.MediaType, got.Width, got.Height, err, want)
		}
		if untouched := got.Base64 == string(encoded); untouched != (from == want) {
			t.Errorf("%v: passed on untouched = %t", from, untouched)
		}
	}
}

func TestTiles(t *testing.T) {
	picture, err := blank(t, 100, 2000).Decode()
	if err != nil {
		t.Fatal(err)
	}
	for most, want := range map[int][]int{16: {800, 800, 400}, 2: {800, 800}} {
		tiles, err := picture.Tiles(most)
		var heights []int
		for _, tile := range tiles {
			heights = append(heights, tile.Height)
		}
		if diff := cmp.Diff(want, heights); err != nil || diff != "" {
			t.Errorf("Tiles(%d): %v\n%s", most, err, diff)
		}
	}
}

func TestHugePictureIsRefusedUnread(t *testing.T) {
	var file bytes.Buffer
	if err := jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8)), nil); err != nil {
		t.Fatal(err)
	}
	// The frame header holds the height and the width.
	huge := bytes.Replace(file.Bytes(), []byte{8, 0, 8, 0, 8}, []byte{8, 255, 255, 255, 255}, 1)
	_, err := still.Encoded(base64.StdEncoding.EncodeToString(huge)).Fit()
	if want := "read picture: 65535×65535 is empty, or over 33554432 pixels or 65536 a side"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
