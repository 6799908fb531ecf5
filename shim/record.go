package shim

import (
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/replay"
	"github.com/rigs/rigs/shim/rig"
)

// canRecord refuses a rig that would go unrecorded against its word.
func (s *Shim) canRecord(request link.OpenRequest) error {
	if request.Recording != nil && s.snapshots.bucket == nil {
		return rig.Errorf(rig.Unsupported, "recordings are kept in the archive, and the host was started without --archive")
	}
	return nil
}

// record starts a rig's recording, or goes on with it, if it has one.
func (s *Shim) record(in *instance) {
	stop := func() {}
	if recording := in.request.Recording; recording != nil && in.life.Err() == nil {
		shelf := replay.Shelf{Bucket: s.snapshots.bucket, Recording: *recording}
		stop = replay.Record(in.life, in.cast, in.request.Model.Kind == rig.Terminal, shelf, in.noteRecorded)
	}
	in.recording.Store(&stop)
}

func (in *instance) noteRecorded(bytes int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.status.RecordedBytes = bytes
}

// stopRecording returns once what was recorded is stored, so that a closed rig's
// recording is whole and another host can add to a moved one's.
func (in *instance) stopRecording() { (*in.recording.Load())() }
