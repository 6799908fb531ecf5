package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

const (
	x11vncPort, tigerPort = "5900", "5901"
	latencyRounds         = 25
	idleWindow            = 3 * time.Second
	typedSentence         = " the quick brown fox jumps over a lazy dog"
	wheelNotches          = 30
	// handPace is the time between a person's keys, or notches.
	handPace = 100 * time.Millisecond
)

// tigerSession starts XFCE on TigerVNC's own X server, as the rig does on its.
const tigerSession = `eval $(dbus-launch --sh-syntax)
xfsettingsd --sm-client-disable --disable-wm-check & xfwm4 --sm-client-disable --compositor=off &
until xprop -root _NET_SUPPORTING_WM_CHECK | grep -q 'window id'; do sleep 0.1; done
xfce4-panel --sm-client-disable & xfdesktop --sm-client-disable &`

// blankLines is the part of the editor where the scene leaves the caret.
var blankLines = image.Rect(8, 180, 1200, 280)

// benchDesktopLive measures a desktop's live view beside x11vnc and TigerVNC,
// each with its default settings.
func benchDesktopLive(ctx context.Context, b *bench) error {
	var said stack.Output
	err := b.withDesks(ctx, func(ours, theirs desk) error {
		tiger := theirs
		tiger.display = ":71"
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		for _, line := range [][]string{
			{"x11vnc", "-forever", "-shared", "-nopw", "-localhost", "-quiet", "-rfbport", x11vncPort},
			{"Xtigervnc", tiger.display, "-geometry", "1280x800", "-depth", "24", "-dpi", "96", "-nolisten", "unix", "-SecurityTypes", "None", "-localhost", "-rfbport", tigerPort},
		} {
			server := theirs.command(ctx, line[0], line[1:]...)
			server.Stderr, server.Cancel = &said, func() error { return server.Process.Signal(os.Interrupt) }
			if err := theirs.inside(server.Start); err != nil {
				return err
			}
			defer func() { hangUp(); _ = server.Wait() }() // It is interrupted.
		}
		var viewers [4]*deskViewer
		var errs [4]error
		viewers[2], errs[2] = watchVNC(ctx, "TigerVNC", tiger, tigerPort, rfbQuality6)
		if err := errors.Join(errs[2], tiger.setScene(ctx, tigerSession), theirs.raise(ctx, "Mousepad")); err != nil {
			return err
		}
		viewers[0], errs[0] = watchRig(ctx, ours)
		viewers[1], errs[1] = watchVNC(ctx, "x11vnc", theirs, x11vncPort, rfbQuality6)
		if err := errors.Join(errs[0], errs[1], quiet(ctx)); err != nil {
			return err
		}
		if err := b.raceKeys(ctx, viewers[:3]); err != nil {
			return err
		}
		// Text is lossless in our view, and often smaller so in TigerVNC's.
		if viewers[3], errs[3] = watchVNC(ctx, "TigerVNC, lossless", tiger, tigerPort); errs[3] != nil {
			return errs[3]
		}
		return b.raceBytes(ctx, viewers[:])
	})
	if err != nil {
		return fmt.Errorf("%w\nthe VNC servers said:\n%s", err, &said)
	}
	return nil
}

func (b *bench) raceKeys(ctx context.Context, viewers []*deskViewer) error {
	var trials []trial
	for _, v := range viewers {
		if _, err := v.matchScreen(ctx); err != nil {
			return err
		}
		trials = append(trials, v.keyToPixel)
	}
	times, err := medians(latencyRounds, trials...)
	if err == nil {
		b.faster("Key to pixel", times[0], viewers[1].name, times[1], target{atLeast: 2})
		b.faster("", times[0], viewers[2].name, times[2], target{})
	}
	return err
}

// keyToPixel gives the time from sending a letter until the line is drawn longer.
func (v *deskViewer) keyToPixel(int) (time.Duration, error) {
	const letterWidth = 5
	offBeat()
	v.mu.Lock()
	before := lineEnd(v.screen)
	v.mu.Unlock()
	start := time.Now()
	err := v.press('m')
	at, awaitErr := v.await(func(screen *image.RGBA) bool { return lineEnd(screen) >= before+letterWidth })
	if err := errors.Join(err, awaitErr); err != nil {
		return 0, fmt.Errorf("%s: %w", v.name, err)
	}
	return at.Sub(start), nil
}

func lineEnd(screen *image.RGBA) (x int) {
	for y := blankLines.Min.Y; y < blankLines.Max.Y; y++ {
		for right := blankLines.Max.X; right > max(x, blankLines.Min.X); right-- {
			if screen.Pix[screen.PixOffset(right, y)] < 0x80 {
				x = right
			}
		}
	}
	return x
}

// raceBytes has the first three viewers do the same at once. The fourth watches the third.
func (b *bench) raceBytes(ctx context.Context, viewers []*deskViewer) error {
	for _, activity := range []struct {
		what  string
		steps int
		input func(v *deskViewer, step int) error
	}{
		{"Typing 42 characters", len(typedSentence), func(v *deskViewer, step int) error { return v.press(typedSentence[step]) }},
		{"Idle for 3 s, less our 3-byte ping every 20 s", 0, nil},
		{"Scrolling 30 notches", wheelNotches, func(v *deskViewer, _ int) error { return v.wheel() }},
	} {
		before, sent := make([]image.Image, len(viewers)), make([]int64, len(viewers))
		var err error
		for i, v := range viewers {
			if before[i], err = v.matchScreen(ctx); err != nil {
				return err
			}
		}
		for i, v := range viewers {
			sent[i] = -v.received.Load()
		}
		for step := range activity.steps {
			for _, v := range viewers[:3] {
				err = errors.Join(err, activity.input(v, step))
				time.Sleep(handPace / 3)
			}
		}
		if time.Sleep(drawingTime); activity.steps == 0 {
			time.Sleep(idleWindow - drawingTime)
		}
		for i, v := range viewers {
			sent[i] += v.received.Load()
		}
		for i, v := range viewers {
			after, matchErr := v.matchScreen(ctx)
			if err = errors.Join(err, matchErr); err == nil && activity.steps > 0 && alikeScreens(before[i], after) {
				err = fmt.Errorf("%s: the screen did not change", v.name)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", activity.what, err)
		}
		b.compareBytes(activity.what, viewers, sent)
	}
	return nil
}

func (b *bench) compareBytes(what string, viewers []*deskViewer, sent []int64) {
	for _, i := range []int{2, 3, 1} {
		goal := target{atMost: 1}
		if i == 1 {
			goal = target{}
		}
		ratio := 1.0
		if sent[0] != sent[i] {
			ratio = float64(sent[0]) / float64(sent[i])
		}
		b.row(what, fmt.Sprint(sent[0], " bytes"), fmt.Sprintf("%s: %d bytes", viewers[i].name, sent[i]), ratio, "as many", goal)
		what = ""
	}
}

// matchScreen waits until a viewer shows what scrot finds on its display, and gives that.
func (v *deskViewer) matchScreen(ctx context.Context) (truth image.Image, err error) {
	err = until(ctx, func() error {
		file, err := xTools{desk: v.desk}.scrot(ctx, "png")
		if err == nil {
			truth, err = png.Decode(bytes.NewReader(file))
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		if err == nil && !alikeScreens(truth, v.screen) {
			err = errors.Join(fmt.Errorf("%s shows another picture than its display", v.name), v.failure)
		}
		return err
	}, drawingTime)
	return truth, err
}

// alikeScreens allows for JPEG.
func alikeScreens(a, b image.Image) bool {
	const visible, strayPixels = 64, 10
	gray := func(picture image.Image, x, y int) int {
		return int(color.GrayModel.Convert(picture.At(x, y)).(color.Gray).Y)
	}
	differing := 0
	for y := range a.Bounds().Dy() {
		for x := range a.Bounds().Dx() {
			if difference := gray(a, x, y) - gray(b, x, y); max(difference, -difference) > visible {
				differing++
			}
		}
	}
	return differing <= strayPixels
}
