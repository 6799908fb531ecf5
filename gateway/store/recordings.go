package store

import (
	"context"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// defaultRecordingMB is the quota of a workspace for which the operator has set none.
const defaultRecordingMB = "1048576"

var forgetRecordingScript = script("forget_recording")

// recordings is a hash of stored bytes by rig id. Their sum is the workspace's
// field recorded_bytes.
func (k keyspace) recordings() string { return k.key("recordings") }

// ForgetRecording frees a deleted recording's part of the quota. It may be repeated.
func (s *Store) ForgetRecording(ctx context.Context, ref link.Ref) error {
	k := keyspace(ref.Workspace)
	return failure(forgetRecordingScript.Run(ctx, s.redis, []string{k.workspace(), k.recordings()}, ref.ID).Err())
}

func recordingsFull(limitMB int64) error {
	return rig.Errorf(rig.RateLimited, "the workspace's recordings have reached its limit recording_mb, of %d; delete some, or ask the operator to raise it", limitMB)
}
