package desktop_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"sync"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/view/viewtest"
)

func testStills(u user) {
	u.editor("still.txt")
	u.do("type", args{"text": "warm"})
	last := u.do("screenshot", nil)
	if *last.Display != (rig.Display{Width: 1280, Height: 800}) || last.Image.Width != 1280 || !strings.Contains(last.Text, "1280×800") {
		u.Errorf("a still of %v says %q", last.Display, last.Text)
	}
	for i := range 6 {
		shot := u.do("type", args{"text": "x", "screenshot": i%2 == 0})
		if shot.Image == nil {
			shot = u.do("screenshot", nil)
		}
		if shot.Image.Base64 == last.Image.Base64 {
			u.Errorf("still %d does not show the key before it", i)
		}
		last = shot
	}
	if zoom := u.do("zoom", args{"region": []int{0, 0, 320, 100}}).Image; u.decode(zoom).Bounds() != image.Rect(0, 0, 1280, 400) {
		u.Errorf("the zoom is %d×%d", zoom.Width, zoom.Height)
	}
	u.resize(2560, 1600)
	if shot := u.do("screenshot", nil); *shot.Display != rig.MaxDisplay || u.decode(shot.Image).Bounds() != image.Rect(0, 0, 1280, 800) {
		u.Errorf("a still of %v is %d×%d", shot.Display, shot.Image.Width, shot.Image.Height)
	}
}

func testScaledStill(u user) {
	u.resize(1920, 1080)
	const line = "exec stdbuf -oL xev -geometry 300x200+1500+800 -bw 0 -event keyboard -event mouse"
	r := &recorder{user: u, process: u.open("Event Tester", line)}
	var target []image.Point
	// The target is the black frame of xev's inner window, 4 pixels thick.
	u.eventually("the target to show", func() bool {
		picture := u.decode(u.do("screenshot", nil).Image)
		if picture.Bounds() != image.Rect(0, 0, 1280, 720) {
			u.Fatalf("the still is %v", picture.Bounds())
		}
		target = nil
		for x := 1005; x < 1030; x++ {
			if gray := color.GrayModel.Convert(picture.At(x, 580)).(color.Gray); gray.Y < 30 {
				target = append(target, image.Pt(x, 580))
			}
		}
		return target != nil
	})
	var left int
	_, err := fmt.Sscan(u.shell(`xwininfo -name 'Event Tester' | awk '/Absolute upper-left X/ {print $4}'`), &left)
	assert.NilError(u.T, err)
	r.events()
	for _, at := range target {
		u.do("left_click", args{"coordinate": []int{at.X, at.Y}, "coordinate_space": "screenshot"})
		events := r.events()
		if !slices.ContainsFunc([]int{10, 11, 12, 13}, func(x int) bool { return slices.Contains(events, fmt.Sprintf("+1 %d,870 0x0", left+x)) }) {
			u.Errorf("a click at %v of the still made %v, and the target starts at %d", at, events, left+10)
		}
	}
}

// viewer draws what a live view shows.
type viewer struct {
	mu      sync.Mutex
	screen  *image.RGBA
	frames  []view.Frame
	cursors []view.Cursor
	marks   []view.Mark
}

func (v *viewer) Frame(frame view.Frame) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.frames = append(v.frames, frame); v.screen == nil {
		v.screen = new(image.RGBA)
	}
	if err := frame.Check(); err != nil {
		return err
	}
	if frame.Shortcut != nil {
		frame.Patches = frame.Shortcut
	}
	return viewtest.Draw(v.screen, frame)
}

func (v *viewer) Page(view.Page) {}

func (v *viewer) Copied() {}

func (v *viewer) Mark(mark view.Mark) { v.locked(func() { v.marks = append(v.marks, mark) }) }

func (v *viewer) Cursor(cursor view.Cursor) {
	v.locked(func() { v.cursors = append(v.cursors, cursor) })
}

func (v *viewer) locked(work func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	work()
}

func (u user) watch() *viewer {
	v := new(viewer)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- u.machine.Driver.(surface.Screen).Watch(ctx, view.DefaultQuality, v) }()
	u.Cleanup(func() {
		cancel()
		assert.NilError(u.T, <-ended)
	})
	return v
}

// match waits until the viewer's picture encodes to the very bytes of a still,
// and gives the frames since the last call.
func (v *viewer) match(u user) (frames []view.Frame) {
	u.Helper()
	u.eventually("the live view to match a still", func() (same bool) {
		want := u.do("screenshot", nil).Image
		v.locked(func() {
			if v.screen != nil {
				got, err := still.Of(v.screen).Fit()
				if same = err == nil && got == *want; same {
					frames, v.frames = v.frames, nil
				}
			}
		})
		return same
	})
	return frames
}

func testLiveView(u user) {
	v := u.watch()
	v.match(u)
	u.editor("live.txt")
	u.do("type", args{"text": multilingual})
	u.do("left_click", args{"coordinate": []int{640, 400}})
	u.do("type", args{"text": "."})
	v.match(u)

	u.do("type", args{"text": "x"})
	size := 0
	for _, frame := range v.match(u) {
		size += len(frame.Encode())
	}
	if u.Logf("one key took %d bytes", size); size == 0 || size > 1000 {
		u.Errorf("one key took %d bytes", size)
	}

	u.do("mouse_move", args{"coordinate": []int{1270, 790}})
	u.eventually("the arrow and the text cursor", func() (both bool) {
		v.locked(func() {
			both = slices.ContainsFunc(v.cursors, func(c view.Cursor) bool { return c.HotY != v.cursors[0].HotY })
		})
		return both
	})
	v.locked(func() {
		if _, err := png.Decode(bytes.NewReader(v.cursors[0].PNG)); err != nil || v.marks[0] != (view.Mark{Action: "left_click", X: 640, Y: 400}) {
			u.Errorf("the cursor gives %v, and the marks are %v", err, v.marks)
		}
	})

	u.do("clipboard_write", args{"text": randomText('a', 'z', 6000)})
	u.key("ctrl+v")
	u.eventually("scrolling to be a copy", func() bool {
		u.key("ctrl+End")
		v.match(u)
		u.do("scroll", args{"coordinate": []int{640, 400}, "scroll_direction": "up", "scroll_amount": 1})
		return slices.ContainsFunc(v.match(u), func(frame view.Frame) bool { return frame.Shortcut != nil })
	})

	u.resize(1000, 701)
	v.match(u)
}

func testRecovery(u user) {
	kill := func() { u.shell(`x=$(pgrep -x Xorg); kill -9 $x; while kill -0 $x 2>/dev/null; do sleep 0.05; done`) }
	u.shell("echo kept >kept.txt")
	kill()
	if shot := u.do("screenshot", nil); len(shot.Notes) != 1 || !strings.Contains(shot.Notes[0], "started again") {
		u.Errorf("the notes are %q", shot.Notes)
	}
	kill()
	if _, err := u.try(u.Context(), "left_click", nil); !rig.HasCode(err, rig.ActionFailed) || !strings.Contains(err.Error(), "started again") {
		u.Errorf("a click on a dead desktop gives %v", err)
	}
	u.record().expect("left_click", nil, "+1 500,400 0x0; -1 500,400 0x100")
	assert.Equal(u.T, u.readFile("kept.txt"), "kept\n")
	// A panel that is starting a plug-in counts twice.
	u.eventually("one panel to be left", func() bool { return u.shell("pgrep -cx xfce4-panel") == "1\n" })
}
