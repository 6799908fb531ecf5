package desktop

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"math/rand/v2"
	"testing"

	"golang.org/x/image/draw"

	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/view/viewtest"
)

// noisy gives a white screen with noise wherever photo says.
func noisy(size image.Point, photo func(image.Point) bool) *image.RGBA {
	screen, random := image.NewRGBA(image.Rectangle{Max: size}), rand.New(rand.NewPCG(1, 2))
	draw.Draw(screen, screen.Rect, image.White, image.Point{}, draw.Src)
	for y := range size.Y {
		for x := range size.X {
			if photo(image.Pt(x, y)) {
				screen.SetRGBA(x, y, color.RGBA{byte(random.Uint32()), byte(random.Uint32()), byte(random.Uint32()), 0xff})
			}
		}
	}
	return screen
}

func encode(t *testing.T, shown, screen *image.RGBA, quality view.Quality, changes ...image.Rectangle) view.Frame {
	t.Helper()
	frame, err := encodeFrame(shown, screen, changes, quality)
	if err == nil {
		err = frame.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func TestOnlyPhotographsAreLossyOrScaled(t *testing.T) {
	photo, icon := image.Rect(320, 160, 640, 480), image.Rect(32, 32, 64, 64)
	screen := noisy(image.Pt(1280, 800), func(p image.Point) bool { return p.In(photo) || p.In(icon) })
	var lossy []image.Rectangle
	for _, patch := range encode(t, new(image.RGBA), screen, view.Quality{Width: 640, Height: 400, JPEG: 80}).Patches {
		header, _, _ := image.DecodeConfig(bytes.NewReader(patch.Image))
		size, want := image.Pt(header.Width, header.Height), patch.Area.Size()
		if patch.Format == view.JPEG {
			lossy, want = append(lossy, patch.Area), want.Div(2)
		}
		if size != want && patch.Format <= view.PNG {
			t.Errorf("the image for %v is %v", patch.Area, size)
		}
	}
	if len(lossy) != 1 || lossy[0] != photo {
		t.Errorf("JPEG covers %v, want %v", lossy, photo)
	}
}

func TestWorstScreensFitAFrame(t *testing.T) {
	for _, photo := range []func(image.Point) bool{
		func(image.Point) bool { return true },
		func(p image.Point) bool { return p == p.Mod(image.Rect(0, 0, 64, 64)) || (p.X/32+p.Y/32)%2 == 0 },
	} {
		screen := noisy(image.Pt(2560, 1600), photo)
		encode(t, new(image.RGBA), screen, view.DefaultQuality)
	}
}

func TestScrollingLeavesOneFrameOnACanvas(t *testing.T) {
	screen := noisy(image.Pt(1280, 800), func(p image.Point) bool { return p.X%9 == 0 })
	var canvas view.Canvas
	var last []byte
	for i := range 20 {
		last = encode(t, image.NewRGBA(screen.Rect), screen, view.DefaultQuality, image.Rect(100+i, 100, 925-i, 400), image.Rect(100, 410+i, 700, 700-i)).Encode()
		if err := canvas.Paint(last); err != nil {
			t.Fatal(err)
		}
	}
	if all, _ := canvas.Since(0); len(all) != len(last) {
		t.Errorf("a late viewer gets %d bytes, and the last frame has %d", len(all), len(last))
	}
}

func TestAScrollIsACopyAndEveryViewerSeesIt(t *testing.T) {
	text := noisy(image.Pt(500, 1200), func(p image.Point) bool { return p.X%9 == 0 && p.Y%16 < 10 })
	// The sidebar stays, and the scroll bar moves the other way.
	screen, window := noisy(image.Pt(640, 400), func(p image.Point) bool { return p.X < 70 && p.X%9 == 0 }), image.Rect(70, 30, 570, 380)
	var canvas view.Canvas
	var shown, steady image.RGBA
	var version int64
	for i, top := range []int{0, 37, 90, 89, 20, 800} {
		draw.Draw(screen, window, text, image.Pt(0, top), draw.Src)
		draw.Draw(screen, image.Rect(570, 30, 580, 380), image.White, image.Point{}, draw.Src)
		draw.Draw(screen, image.Rect(570, 30+top/3, 580, 80+top/3), image.Black, image.Point{}, draw.Src)
		if err := canvas.Paint(encode(t, &shown, screen, view.DefaultQuality, screen.Rect).Encode()); err != nil {
			t.Fatal(err)
		}
		var next []byte
		next, version = canvas.Since(version)
		all, _ := canvas.Since(0)
		for viewer, message := range map[*image.RGBA][]byte{&steady: next, new(image.RGBA): all} {
			frame, err := view.Parse(message)
			if err := errors.Join(err, viewtest.Draw(viewer, frame)); err != nil || !bytes.Equal(viewer.Pix, screen.Pix) {
				t.Fatalf("at %d a viewer has another picture: %v", top, err)
			}
		}
		if overlaps := i > 0 && top < 800; overlaps && len(next) > len(all)/3 {
			t.Errorf("scrolling to %d took %d bytes, and the screen has %d", top, len(next), len(all))
		}
	}
}
