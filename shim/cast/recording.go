package cast

import (
	"context"
	"log/slog"
	"time"

	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// recordAgainDelay is no shorter than the lead that sound.Record allows a
// guest, so that failing earns it little.
const recordAgainDelay = time.Second

// Recorder is sound.Record for one machine. A call that returns is made again.
type Recorder func(ctx context.Context, emit func(piece []byte)) error

// SetRecorder gives the cast something to listen to.
func (c *Cast) SetRecorder(recorder Recorder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recorder = recorder
	c.adjustSoundLocked()
}

// adjustSoundLocked keeps one recording running while anyone listens.
func (c *Cast) adjustSoundLocked() {
	wanted := false
	for w := range c.watchers {
		wanted = wanted || w.listening
	}
	switch {
	case !wanted || c.recorder == nil || c.update.Status.Phase != rig.Ready:
		c.endSoundLocked()
	case c.stopRecording == nil:
		ctx, stop := context.WithCancel(context.Background())
		c.stopRecording = stop
		go c.record(ctx, c.recorder, c.update.Status.ID)
	}
}

// endSoundLocked stops recording, and drops what has not been sent.
func (c *Cast) endSoundLocked() {
	if c.stopRecording != nil {
		c.stopRecording()
		c.stopRecording = nil
	}
	c.reel.Clear()
}

func (c *Cast) record(ctx context.Context, recorder Recorder, rigID string) {
	emit := func(piece []byte) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if ctx.Err() == nil {
			c.reel.Add(piece)
			c.wakeLocked()
		}
	}
	for logged := false; ; {
		if err := recorder(ctx, emit); err != nil && ctx.Err() == nil && !logged {
			logged = true
			slog.Warn("capture sound", "rig", rigID, "error", err)
		}
		if pace.Sleep(ctx, recordAgainDelay) != nil {
			return
		}
	}
}
