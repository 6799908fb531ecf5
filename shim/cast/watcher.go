package cast

import (
	"context"
	"fmt"
	"math"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

// watcher is one gateway, with how much it has been sent.
type watcher struct {
	wake     chan struct{}
	quality  view.Quality
	revision int64
	version  int64
	place    view.Place
	mark     *view.Mark
	copies   int64
	// pauses counts the times that it wanted no frames, each a scene of its own.
	pauses    int64
	listening bool
	heard     int64
	// bystander is set for a Follower, which can never be the holder of control.
	bystander bool
}

// news is what a watcher lacks, as of one moment.
type news struct {
	update      *link.Update
	frame, feed []byte
	sound       [][]byte
}

// Serve answers a link.Watch until the rig has ended or ctx ends. With feed set
// it sends the terminal feed.
func (c *Cast) Serve(ctx context.Context, quality view.Quality, feed bool, stream *wire.Stream) error {
	w := &watcher{wake: make(chan struct{}, 1), quality: quality}
	c.change(func() { c.watchers[w], w.mark, w.copies = struct{}{}, c.update.Mark, c.copies })
	defer c.change(func() { delete(c.watchers, w) })
	go c.listen(w, stream)
	for {
		next := c.collect(w, feed)
		if err := next.send(stream); err != nil || next.update != nil && next.update.Status.Phase.Ended() {
			return err
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// change alters who wants what.
func (c *Cast) change(alter func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	alter()
	c.adjustLocked()
	c.wakeLocked()
}

// listen takes what a gateway asks for, until its call ends.
func (c *Cast) listen(w *watcher, stream *wire.Stream) {
	for {
		var quality view.Quality
		var listening bool
		switch channel, data, err := stream.Recv(); {
		case err == nil && channel == link.Sound && wire.Unmarshal(data, &listening) == nil:
			c.change(func() { w.listening, w.heard = listening, c.reel.End() })
		case err == nil && channel == wire.Data && wire.Unmarshal(data, &quality) == nil:
			c.change(func() {
				if w.quality = quality; quality == (view.Quality{}) {
					w.revision, w.version, w.pauses = 0, 0, w.pauses+1
				}
			})
		default:
			return
		}
	}
}

func (c *Cast) collect(w *watcher, feed bool) (next news) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.revision != c.revision {
		w.revision, next.update = c.revision, new(c.update)
		next.update.Scene += w.pauses
		if w.mark == c.update.Mark {
			next.update.Mark = nil
		}
		w.mark = c.update.Mark
		next.update.Copied, w.copies = w.copies != c.copies, c.copies
	}
	if w.quality != (view.Quality{}) {
		next.frame, w.version = c.canvas.Relay(w.version)
	}
	if w.listening {
		next.sound = c.reel.Read(&w.heard, math.MaxInt)
	}
	if feed {
		next.feed = c.feed.Read(&w.place)
	}
	return next
}

func (n news) send(stream *wire.Stream) error {
	if n.update != nil {
		update, err := wire.Marshal(n.update)
		if err != nil {
			return fmt.Errorf("encode update: %w", err)
		}
		if err := stream.Send(link.Updates, update); err != nil {
			return err
		}
	}
	for _, piece := range n.sound {
		if err := stream.Send(link.Sound, piece); err != nil {
			return err
		}
	}
	end := max(0, len(n.frame)-wire.MaxDataBytes)
	for _, part := range []struct {
		channel wire.Channel
		data    []byte
	}{{link.FramePart, n.frame[:end]}, {link.FrameEnd, n.frame[end:]}, {link.Feed, n.feed}} {
		if err := stream.Send(part.channel, part.data); err != nil {
			return err
		}
	}
	return nil
}
