package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
)

const (
	crowdSize   = 100
	crowdWindow = 4 * time.Second
	crowdWarmUp = 500 * time.Millisecond
)

// load is what a server spent and delivered in a window.
type load struct {
	cpu, window time.Duration
	frames      int64
	viewers     int
}

func (l load) perFrame() time.Duration { return l.cpu / time.Duration(l.frames) }

// interval is the time between one viewer's frames.
func (l load) interval() time.Duration {
	return l.window * time.Duration(l.viewers) / time.Duration(l.frames)
}

func (l load) String() string {
	return fmt.Sprintf("%.0f%% of a core at %.1f frames/s each", 100*l.cpu.Seconds()/l.window.Seconds(), 1/l.interval().Seconds())
}

// crowd measures the CPU of `rig up` as it shows an animation to one viewer and
// to a crowd, beside a bare broadcaster of the frames that it has shown before.
func (b *bench) crowd(ctx context.Context, host *stack.Daemon, r browserRig, driver *stream, shown arrivals) error {
	link, err := r.api.Link(ctx, r.id, schema.LinkRequest{Lane: schema.LaneWatch})
	if err != nil {
		return err
	}
	var one, many load
	err = driver.whileMoving(func() (err error) {
		if err = driver.send([]string{`{"type":"pause"}`}); err == nil {
			one, err = measureLoad(ctx, host, link.URL, 1, true)
		}
		if err == nil {
			many, err = measureLoad(ctx, host, link.URL, crowdSize, true)
		}
		return err
	})
	if err != nil {
		return err
	}
	b.alone("Host CPU, 1 viewer", one.String())
	b.alone(fmt.Sprintf("Host CPU, %d viewers", crowdSize), many.String())
	show := programme{Interval: many.interval()}
	for _, a := range shown {
		show.Frames = append(show.Frames, a.frame)
	}
	return withChild(ctx, broadcastCommand, show, func(bare *stack.Daemon, address string) error {
		return b.compareBroadcaster(ctx, many, bare, address)
	})
}

// compareBroadcaster holds us to a broadcaster that hears nothing from its
// viewers. A second row shows how much of the gap is their acknowledgements.
func (b *bench) compareBroadcaster(ctx context.Context, ours load, bare *stack.Daemon, address string) error {
	for _, row := range []struct {
		what, beside string
		acknowledge  bool
		target       target
	}{
		{fmt.Sprintf("CPU per delivered frame, %d viewers", crowdSize), "bare broadcaster", false, target{atMost: 1.5}},
		{"", "the same, reading acknowledgements", true, target{}},
	} {
		theirs, err := measureLoad(ctx, bare, address, crowdSize, row.acknowledge)
		if err != nil {
			return err
		}
		b.row(row.what, fmt.Sprintf("%d µs", ours.perFrame().Microseconds()),
			fmt.Sprintf("%s: %d µs, %s", row.beside, theirs.perFrame().Microseconds(), theirs),
			float64(ours.perFrame())/float64(theirs.perFrame()), "as much", row.target)
	}
	return nil
}

// measureLoad has viewers watch a server for a window.
func measureLoad(ctx context.Context, server *stack.Daemon, address string, viewers int, acknowledge bool) (load, error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	var frames atomic.Int64
	for range viewers {
		conn, err := dialStream(ctx, address)
		if err != nil {
			return load{}, err
		}
		go func() { hangUp(countFrames(context.WithoutCancel(ctx), conn, acknowledge, &frames)) }()
	}
	time.Sleep(crowdWarmUp)
	before, beforeErr := cpuTime(server)
	start := time.Now()
	frames.Store(0)
	time.Sleep(crowdWindow)
	after, afterErr := cpuTime(server)
	l := load{cpu: after - before, window: time.Since(start), frames: frames.Load(), viewers: viewers}
	if l.frames == 0 {
		hangUp(errors.New("no viewer got a frame"))
	}
	return l, errors.Join(beforeErr, afterErr, context.Cause(ctx))
}

// countFrames keeps no frame, which leaves the processors to the server and the browser.
func countFrames(ctx context.Context, conn *websocket.Conn, acknowledge bool, frames *atomic.Int64) error {
	buffer, discard := make([]byte, 128<<10), struct{ io.Writer }{io.Discard}
	for {
		kind, message, err := conn.Reader(ctx)
		if err == nil {
			_, err = io.CopyBuffer(discard, message, buffer)
		}
		if err == nil && kind == websocket.MessageBinary {
			if frames.Add(1); acknowledge {
				err = conn.Write(ctx, websocket.MessageText, []byte(schema.StreamAck))
			}
		}
		if err != nil {
			return err
		}
	}
}

// cpuTime sums the daemon's threads, which count nanoseconds where a process
// counts ticks. It leaves out the daemon's children.
func cpuTime(daemon *stack.Daemon) (total time.Duration, err error) {
	threads, err := procfs.AllThreads(daemon.PID())
	for _, thread := range threads {
		stat, statErr := thread.Schedstat()
		total, err = total+time.Duration(stat.RunningNanoseconds), errors.Join(err, statErr) //nolint:gosec // centuries
	}
	return total, err
}
