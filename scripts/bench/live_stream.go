package main

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"slices"
	"sync"
	"time"
)

const (
	// undisturbed is how long frames are left undecoded after an input, so that
	// decoding one does not hold up the next.
	undisturbed   = 100 * time.Millisecond
	pixelPatience = 10 * time.Second
	// bannerX and bannerY are a point of the banner that has no text.
	bannerX, bannerY = 1000, 30
)

// streamer is a contestant with a live view, which lasts until ctx ends.
type streamer interface {
	stream(ctx context.Context) (*stream, error)
}

// stream is one viewer's socket, in some contestant's protocol.
type stream struct {
	name  string
	read  func() ([]byte, error)
	write func(message []byte) error
	// receive reports whether a message is a frame, and acknowledges it if it must.
	receive func(message []byte) (bool, error)
	picture func(frame []byte) (jpeg []byte, err error)
	// key and click are the messages of a press and its release.
	key   func(name string) []string
	click []string

	// inputs is the page's count of keys and clicks.
	inputs int

	mu      sync.Mutex // guards the rest
	arrived arrivals
	failure error
}

type arrival struct {
	at    time.Time
	frame []byte
}

type arrivals []arrival

func (all arrivals) flow(window time.Duration) (f flow) {
	for _, a := range all {
		f.frames += 1 / window.Seconds()
		f.bytes += float64(len(a.frame)) / window.Seconds()
	}
	return f
}

// listen notes when each frame has arrived whole.
func (s *stream) listen(ctx context.Context) {
	for err := error(nil); err == nil && ctx.Err() == nil; {
		var next arrival
		var isFrame bool
		if next.frame, err = s.read(); err == nil {
			next.at = time.Now()
			isFrame, err = s.receive(next.frame)
		}
		s.mu.Lock()
		if s.failure = err; isFrame {
			s.arrived = append(s.arrived, next)
		}
		s.mu.Unlock()
	}
}

// take gives the frames not yet taken that came after a moment.
func (s *stream) take(since time.Time) (taken arrivals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken, s.arrived = s.arrived, nil
	return slices.DeleteFunc(taken, func(a arrival) bool { return a.at.Before(since) })
}

func (s *stream) send(messages []string) (err error) {
	for _, message := range messages {
		err = errors.Join(err, s.write([]byte(message)))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err = errors.Join(err, s.failure); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

func (s *stream) whileMoving(work func() error) error {
	if err := s.send(s.key(motionKey)); err != nil {
		return err
	}
	return errors.Join(work(), s.send(s.key(motionKey)))
}

func (s *stream) trial(input []string) trial {
	return func(int) (time.Duration, error) { return s.inputToPixel(input) }
}

// inputToPixel gives the time from sending an input to the arrival of the first
// frame whose banner has the colour that the input gives it.
func (s *stream) inputToPixel(input []string) (time.Duration, error) {
	offBeat()
	s.inputs++
	start := time.Now()
	if err := s.send(input); err != nil {
		return 0, err
	}
	for time.Since(start) < pixelPatience {
		time.Sleep(undisturbed)
		for _, a := range s.take(start) {
			if shown, err := s.showsInputs(a.frame); err != nil || shown {
				return a.at.Sub(start), err
			}
		}
	}
	return 0, errors.Join(fmt.Errorf("%s: no frame showed input %d", s.name, s.inputs), s.send(nil))
}

func (s *stream) showsInputs(frame []byte) (bool, error) {
	encoded, err := s.picture(frame)
	if err != nil {
		return false, err
	}
	picture, err := decodeViewport(encoded)
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.name, err)
	}
	got := color.RGBAModel.Convert(picture.At(bannerX, bannerY)).(color.RGBA)
	near := func(got uint8, want int) bool { return max(int(got)-want, want-int(got)) < 8 }
	return near(got.R, s.inputs%8*32) && near(got.G, 64) && near(got.B, 64), nil
}
