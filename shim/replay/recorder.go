package replay

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/cast"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/tape"
	"github.com/rigs/rigs/shim/view"
)

const (
	frameInterval = time.Second / 5
	feedInterval  = time.Second / 30
	// A segment is stored once it is this old, or this large.
	segmentAge       = 3 * time.Second
	fullSegmentBytes = 4 << 20
	// A key comes after this many segments or bytes, which is what a seek must read.
	keySegments = 8
	keyBytes    = 1 << 20
	// maxQueued bounds the segments that wait for a slow archive.
	maxQueued = 8
	// stopTimeout is how long the last of them may hold up a close or a move.
	stopTimeout = 5 * time.Second
)

var screenQuality = view.Quality{Width: 1920, Height: 1200, JPEG: 70, Interval: frameInterval}

// Record adds what a rig's screen or terminal shows to a shelf, until ctx ends or
// stop is called. Stop returns once the rest is stored, and may be repeated.
// Grown is told the recording's stored size whenever that is known to be more.
func Record(ctx context.Context, from *cast.Cast, terminal bool, to Shelf, grown func(bytes int64)) (stop func()) {
	quality, interval := screenQuality, frameInterval
	if terminal {
		quality, interval = view.Quality{}, feedInterval
	}
	ctx, stopSampling := context.WithCancel(ctx)
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	r := &recorder{follower: from.Follow(quality), queue: make(chan piece, maxQueued), refused: writing.Done()}
	var running sync.WaitGroup
	running.Go(func() { r.run(ctx, interval) })
	running.Go(func() {
		(&writer{shelf: to, grown: grown}).run(writing, r.queue)
		stopWriting()
		stopSampling()
	})
	context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, stopWriting) })
	return func() {
		stopSampling()
		running.Wait()
	}
}

// recorder cuts samples into pieces.
type recorder struct {
	follower *cast.Follower
	queue    chan piece
	// refused is closed once nothing reads the queue.
	refused <-chan struct{}

	// open is the segment being filled, and due fires when it is old enough.
	open piece
	due  <-chan time.Time
	// gap is the one that the recording is in, if any.
	gap tape.Gap
	// segments and bytes count from the last key.
	segments, bytes int
}

func (r *recorder) run(ctx context.Context, interval time.Duration) {
	defer close(r.queue)
	for ctx.Err() == nil {
		select {
		case <-r.follower.Changed():
			r.sample()
			_ = pace.Sleep(ctx, interval) // The loop sees the context end.
		case <-r.due:
			if r.due = time.After(segmentAge); len(r.queue) < maxQueued {
				r.cut()
			}
		case <-ctx.Done():
		}
	}
	r.sample()
	r.follower.Close()
	r.cut()
}

func (r *recorder) sample() {
	sample := r.follower.Take(r.open.events == nil && (r.segments >= keySegments || r.bytes >= keyBytes))
	now := time.Now().UnixMilli()
	if sample.Key {
		r.open.Key, r.segments, r.bytes = true, 0, 0
	}
	r.add(tape.Frame, now, sample.Frame)
	r.add(tape.Feed, now, sample.Feed)
	r.add(tape.Recap, now, sample.Recap)
	if sample.Page != nil {
		page, _ := json.Marshal(sample.Page, jsontext.AllowInvalidUTF8(true)) // It holds only text and numbers.
		r.add(tape.Page, now, page)
	}
	if sample.Private {
		r.cut()
		r.enter(tape.Private, now)
	} else if len(r.open.events) >= fullSegmentBytes {
		r.cut()
	}
	// Only a full queue holds a sample up for so long.
	if time.Now().UnixMilli()-now > segmentAge.Milliseconds() {
		r.cut()
		r.enter(tape.Unstored, now)
		r.follower.Restart()
	}
}

func (r *recorder) add(kind tape.Kind, at int64, data []byte) {
	if len(data) == 0 {
		return
	}
	if r.open.events == nil {
		r.open.Start, r.due = at, time.After(segmentAge)
	}
	r.open.End, r.open.events = at, tape.Event{Kind: kind, At: at, Data: data}.Append(r.open.events)
	r.gap = ""
}

func (r *recorder) cut() {
	if r.open.events != nil {
		r.segments, r.bytes = r.segments+1, r.bytes+len(r.open.events)
		r.send(r.open)
	}
	r.open, r.due = piece{}, nil
}

func (r *recorder) enter(gap tape.Gap, at int64) {
	if r.gap != gap {
		r.gap = gap
		r.send(piece{Span: tape.Span{Start: at, End: at, Gap: gap}})
	}
}

// send waits while the queue is full. The cast skips what is missed meanwhile.
func (r *recorder) send(p piece) {
	select {
	case r.queue <- p:
	case <-r.refused:
	}
}
