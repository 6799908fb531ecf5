package view_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/view"
)

// screen draws patches whose "image" is one byte of colour.
type screen struct {
	size   image.Point
	pixels []byte
	copies int
}

func (s *screen) draw(t *testing.T, message []byte) {
	frame, err := view.Parse(message)
	if err != nil {
		t.Fatal(err)
	}
	if frame.Size != s.size {
		s.size, s.pixels = frame.Size, make([]byte, frame.Size.X*frame.Size.Y)
	}
	for _, p := range frame.Patches {
		before := bytes.Clone(s.pixels)
		for y := p.Area.Min.Y; y < p.Area.Max.Y; y++ {
			for x := p.Area.Min.X; x < p.Area.Max.X; x++ {
				if s.pixels[y*s.size.X+x] = p.Image[0]; p.Format == view.Copy {
					from := image.Pt(x, y).Sub(p.Area.Min).Add(p.Source())
					s.pixels[y*s.size.X+x] = before[from.Y*s.size.X+from.X]
				}
			}
		}
		if p.Format == view.Copy {
			s.copies++
		}
	}
}

// scroll gives the frame that moves the top left 8×8 pixels up by one.
func (s *screen) scroll() view.Frame {
	frame := view.Frame{Size: s.size, Shortcut: []view.Patch{view.CopyPatch(image.Rect(0, 0, 8, 7), image.Pt(0, 1))}}
	for i := range 8 * 7 {
		x, y := i%8, i/8
		frame.Patches = append(frame.Patches, view.Patch{Area: image.Rect(x, y, x+1, y+1), Image: []byte{s.pixels[(y+1)*s.size.X+x]}})
	}
	return frame
}

func TestReadersAtAnyPaceSeeTheSameScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var host, gateway view.Canvas
	var relayed int64
	var truth screen
	readers, versions := make([]screen, 20), make([]int64, 20)
	for step := range 2000 {
		frame := view.Frame{Size: truth.size}
		if step%100 == 0 {
			frame = view.Whole(image.Pt(8+random.IntN(2), 8), []byte{byte(step)})
		}
		for range 1 + random.IntN(3) {
			x, y := random.IntN(6), random.IntN(6)
			area := image.Rect(x, y, x+1+random.IntN(3), y+1+random.IntN(3))
			frame.Patches = append(frame.Patches, view.Patch{Area: area, Format: view.PNG, Image: []byte{byte(random.Int())}})
		}
		if step%100 > 0 && random.IntN(3) == 0 {
			frame = truth.scroll()
		}
		truth.draw(t, view.Frame{Size: frame.Size, Patches: frame.Patches}.Encode())
		if err := host.Paint(frame.Encode()); err != nil {
			t.Fatal(err)
		}
		if random.IntN(4) == 0 {
			continue
		}
		var message []byte
		message, relayed = host.Relay(relayed)
		if err := gateway.Paint(message); err != nil {
			t.Fatal(err)
		}
		for i := range readers {
			if random.IntN(1+i*i) > 0 {
				continue
			}
			if random.IntN(50) == 0 {
				readers[i].size, versions[i] = image.Point{}, 0
			}
			message, versions[i] = gateway.Since(versions[i])
			if readers[i].draw(t, message); !bytes.Equal(readers[i].pixels, truth.pixels) {
				t.Fatalf("step %d: reader %d sees another screen", step, i)
			}
		}
	}
	if readers[0].copies < 500 || readers[2].copies == 0 {
		t.Errorf("a reader that keeps up got %d copies, and one that lags %d", readers[0].copies, readers[2].copies)
	}
}

func TestReadersShareTheNewestWholeFrame(t *testing.T) {
	var canvas view.Canvas
	var newest []byte
	for i := range 10000 {
		newest = view.Whole(image.Pt(8, 8), []byte{byte(i)}).Encode()
		if err := canvas.Paint(newest); err != nil {
			t.Fatal(err)
		}
	}
	for _, version := range []int64{0, 17, 9999} {
		if message, _ := canvas.Since(version); &message[0] != &newest[0] {
			t.Errorf("a reader at version %d got a copy", version)
		}
	}
	if message, _ := canvas.Since(10000); message != nil {
		t.Error("a reader that has all got a frame")
	}
}

func TestACanvasIsBounded(t *testing.T) {
	for _, patchBytes := range []int{1, 1 << 20} {
		var canvas view.Canvas
		var err error
		size := image.Pt(100, 100)
		for i := 0; i < 10000 && err == nil; i++ {
			area := image.Rect(i%100, i/100, i%100+1, i/100+1)
			err = canvas.Paint(view.Frame{Size: size, Patches: []view.Patch{{Area: area, Image: make([]byte, patchBytes)}}}.Encode())
		}
		if message, _ := canvas.Since(0); !errors.Is(err, view.ErrOutgrown) || len(message) > view.MaxFrameBytes {
			t.Errorf("got %v with %d bytes showing", err, len(message))
		}
		if err := canvas.Paint(view.Whole(size, []byte{1}).Encode()); err != nil {
			t.Errorf("a whole frame did not mend it: %v", err)
		}
	}
}

func TestCheckRefusesHostileFrames(t *testing.T) {
	var small, bomb bytes.Buffer
	if err := errors.Join(jpeg.Encode(&small, image.NewGray(image.Rect(0, 0, 8, 8)), nil), png.Encode(&bomb, image.NewGray(image.Rect(0, 0, 9000, 1)))); err != nil {
		t.Fatal(err)
	}
	size := image.Pt(16, 16)
	if err := view.Whole(size, small.Bytes()).Check(); err != nil {
		t.Fatal(err)
	}
	for want, frame := range map[string]view.Frame{
		"side over":      view.Whole(image.Pt(9000, 9000), small.Bytes()),
		"0 patches":      {Size: size},
		"over the limit": view.Whole(size, append(small.Bytes(), make([]byte, view.MaxFrameBytes)...)),
		"invalid JPEG":   view.Whole(size, []byte("<svg onload=alert(1)>")),
		"larger than":    {Size: size, Patches: []view.Patch{{Area: image.Rect(0, 0, 16, 16), Format: view.PNG, Image: bomb.Bytes()}}},
		"off the screen": {Size: size, Patches: []view.Patch{{Area: image.Rect(9, 9, 17, 17), Format: view.JPEG, Image: small.Bytes()}}},
		"outside the":    {Size: size, Patches: []view.Patch{view.CopyPatch(image.Rect(0, 0, 8, 8), image.Pt(1, 1))}},
		"source is off":  {Size: size, Patches: view.Whole(size, small.Bytes()).Patches, Shortcut: []view.Patch{view.CopyPatch(image.Rect(0, 0, 8, 8), image.Pt(9, 1))}},
		"unknown":        {Size: size, Patches: []view.Patch{{Area: image.Rect(0, 0, 8, 8), Format: 9, Image: small.Bytes()}}},
	} {
		if err := frame.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScrollback(t *testing.T) {
	var feed view.Scrollback
	var steady, stalled view.Place
	var all, seen bytes.Buffer
	feed.Read(&stalled)
	for i := range 100000 {
		line := fmt.Appendf(nil, "line %d\n", i)
		all.Write(line)
		feed.Add(line)
		seen.Write(feed.Read(&steady))
	}
	if seen.String() != view.TerminalReset+all.String() {
		t.Error("a reader that keeps up lost bytes")
	}
	for _, place := range []*view.Place{&stalled, {}} {
		recent, reset := strings.CutPrefix(string(feed.Read(place)), view.TerminalReset)
		if !reset || !strings.HasSuffix(all.String(), "\n"+recent) || len(recent) > view.ScrollbackBytes || len(recent) < view.ScrollbackBytes-20 {
			t.Errorf("a late reader got %d bytes, starting %.30q", len(recent), recent)
		}
	}
	feed.Add(make([]byte, 10*view.ScrollbackBytes))
	if got := len(feed.Read(&steady)); got != len(view.TerminalReset)+view.ScrollbackBytes {
		t.Errorf("after a flood a reader got %d bytes", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(view.Whole(image.Pt(8, 8), []byte("image")).Encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		if frame, err := view.Parse(message); err == nil {
			_ = frame.Check()
			if diff := cmp.Diff(message, frame.Encode()); diff != "" {
				t.Error(diff)
			}
		}
	})
}
