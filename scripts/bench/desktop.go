package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	screenshotRounds, clickRounds, typingRounds = 15, 21, 3
	typedCharacters                             = 1000
	// drawingTime is ample for the editor to show an input.
	drawingTime = 300 * time.Millisecond
)

// operator drives one desktop.
type operator interface {
	// screenshot gives a JPEG of the screen.
	screenshot(ctx context.Context) ([]byte, error)
	click(ctx context.Context, x, y int) error
	key(ctx context.Context, chord string) error
	typeText(ctx context.Context, text string) error
}

// desktopRig is Rigs, over HTTP.
type desktopRig struct{ desk }

func (r desktopRig) screenshot(ctx context.Context) ([]byte, error) {
	result, err := r.act(ctx, "screenshot", object{})
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(result.Image.Base64)
}

func (r desktopRig) click(ctx context.Context, x, y int) error {
	_, err := r.act(ctx, "left_click", object{"coordinate": []int{x, y}})
	return err
}

func (r desktopRig) key(ctx context.Context, chord string) error {
	_, err := r.act(ctx, "key", object{"text": chord})
	return err
}

func (r desktopRig) typeText(ctx context.Context, text string) error {
	_, err := r.act(ctx, "type", object{"text": text})
	return err
}

// xTools is xdotool and scrot, each spawned for an action, with no server in front.
type xTools struct {
	desk
	// delay is given to xdotool. With none it waits 100 ms after a click and 12 ms
	// for each character, which is how computer-use products run it.
	delay []string
}

func (x xTools) screenshot(ctx context.Context) ([]byte, error) { return x.scrot(ctx, "jpg") }

func (x xTools) scrot(ctx context.Context, format string) ([]byte, error) {
	file := filepath.Join(x.scratch, "screen."+format)
	if err := x.run(ctx, "scrot", "--overwrite", "--silent", "--quality", "80", file); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func (x xTools) click(ctx context.Context, left, top int) error {
	args := append([]string{"mousemove", strconv.Itoa(left), strconv.Itoa(top), "click"}, x.delay...)
	return x.run(ctx, "xdotool", append(args, "1")...)
}

func (x xTools) key(ctx context.Context, chord string) error {
	return x.run(ctx, "xdotool", "key", "--delay", "0", chord)
}

func (x xTools) typeText(ctx context.Context, text string) error {
	// It types \n as Linefeed, which the editor ignores.
	return x.run(ctx, "xdotool", append(append([]string{"type"}, x.delay...), "--", strings.ReplaceAll(text, "\n", "\r"))...)
}

// benchDesktop times a desktop's verbs beside xdotool and scrot.
func benchDesktop(ctx context.Context, b *bench) error {
	return b.withDesks(ctx, func(ours, theirs desk) error {
		rigs, usual, hurried := desktopRig{ours}, xTools{theirs, nil}, xTools{theirs, []string{"--delay", "0"}}
		if err := quiet(ctx); err != nil {
			return err
		}
		times, err := medians(screenshotRounds, screenshotTrial(ctx, rigs), screenshotTrial(ctx, usual))
		if err != nil {
			return fmt.Errorf("screenshot: %w", err)
		}
		b.faster("Screenshot of a new page of text", times[0], "scrot, JPEG", times[1], target{atLeast: 2})

		race := func(what, window string, rounds int, newTrial func(context.Context, desk, operator, int) trial) error {
			if err := errors.Join(ours.raise(ctx, window), theirs.raise(ctx, window)); err != nil {
				return err
			}
			times, err := medians(rounds, newTrial(ctx, ours, rigs, 0), newTrial(ctx, theirs, usual, 1), newTrial(ctx, theirs, hurried, 2))
			if err != nil {
				return fmt.Errorf("%s: %w", what, err)
			}
			b.faster(what, times[0], "xdotool", times[1], target{atLeast: 10})
			b.faster("", times[0], "xdotool --delay 0", times[2], target{})
			return nil
		}
		if err := race("Click", "Event Tester", clickRounds, clickTrial); err != nil {
			return err
		}
		return race("1,000 characters typed and saved", "Mousepad", typingRounds, typingTrial)
	})
}

// screenshotTrial turns the page before each screenshot, so that none can be kept.
func screenshotTrial(ctx context.Context, o operator) trial {
	var last []byte
	return func(round int) (time.Duration, error) {
		if err := o.key(ctx, []string{"ctrl+End", "ctrl+Home"}[round%2]); err != nil {
			return 0, err
		}
		time.Sleep(drawingTime)
		start := time.Now()
		file, err := o.screenshot(ctx)
		took := time.Since(start)
		if err == nil {
			_, err = decodeViewport(file)
		}
		if err == nil && bytes.Equal(file, last) {
			err = errors.New("it shows the page before")
		}
		last = file
		return took, err
	}
}

// clickTrial aims at a point that no other trial has, and finds it in the record.
func clickTrial(ctx context.Context, d desk, o operator, lane int) trial {
	return func(round int) (time.Duration, error) {
		offBeat()
		x, y := 300+10*round, 300+10*lane
		took, err := timed(func(int) error { return o.click(ctx, x, y) })(round)
		if err != nil {
			return 0, err
		}
		return took, d.awaitFile(ctx, "clicks", func(record string) bool { return strings.Count(record, fmt.Sprintf("root:(%d,%d)", x, y)) == 2 })
	}
}

const typedLine = "The quick brown Fox (no. %d) jumps over the lazy dog; \"Why?\" it asks, at %d%% speed.\n"

// typingTrial ends when the editor has saved exactly the text, since xdotool
// returns without knowing that its keys were read.
func typingTrial(ctx context.Context, d desk, o operator, lane int) trial {
	return func(round int) (time.Duration, error) {
		text := strings.Repeat(fmt.Sprintf(typedLine, round, lane), typedCharacters)[:typedCharacters-1] + "\n"
		if err := errors.Join(o.key(ctx, "ctrl+a"), o.key(ctx, "BackSpace")); err != nil {
			return 0, err
		}
		time.Sleep(drawingTime)
		return timed(func(int) error {
			if err := errors.Join(o.typeText(ctx, text), o.key(ctx, "ctrl+s")); err != nil {
				return err
			}
			return d.awaitFile(ctx, "text", func(saved string) bool { return saved == text })
		})(round)
	}
}
