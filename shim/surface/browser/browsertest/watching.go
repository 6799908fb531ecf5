package browsertest

import (
	"bytes"
	"context"
	"fmt"
	"image/jpeg"
	"sync"
	"time"

	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

// tally is an audience that counts frames, and keeps whether the newest is blue.
type tally struct {
	mu     sync.Mutex
	frames int
	blue   bool
}

func (t *tally) Frame(frame view.Frame) error {
	picture, err := jpeg.Decode(bytes.NewReader(frame.Patches[0].Image))
	if err != nil {
		return err
	}
	r, _, b, _ := picture.At(10, 10).RGBA()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frames, t.blue = t.frames+1, r < 0x4000 && b > 0xc000
	return nil
}

func (*tally) Page(view.Page)     {}
func (*tally) Mark(view.Mark)     {}
func (*tally) Cursor(view.Cursor) {}

func (*tally) Copied() {}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("several: %t, blue: %t", t.frames >= 6, t.blue)
}

// testRecordersPace wants few frames of an animation, and among them its last.
func testRecordersPace(c *client) {
	const interval, opening = 150 * time.Millisecond, 2
	c.show(`<body><script>
		let frame;
		const flicker = (now) => { document.body.style.background = "rgb(255," + (now % 200) + ",0)"; frame = requestAnimationFrame(flicker); };
		flicker(0);
	</script>`)
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	seen, began, ended := new(tally), time.Now(), make(chan error, 1)
	go func() {
		ended <- c.machine.Driver.(surface.Screen).Watch(ctx, view.Quality{Width: 320, Height: 200, JPEG: 70, Interval: interval}, seen)
	}()
	c.eventually("several: true", seen.String)
	c.eval(`cancelAnimationFrame(frame); document.body.style.background = "#00f"`)
	c.eventually("blue: true", seen.String)
	stop()
	c.Log("the watch ended with", <-ended)
	if took := time.Since(began); seen.frames > opening+int(took/interval) {
		c.Errorf("%d frames came in %v", seen.frames, took)
	}
}
