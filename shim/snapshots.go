package shim

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/semaphore"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// maxSaves bounds the captures that wait in memory to be written. Others queue.
const maxSaves = 4

var errNoArchive = rig.Errorf(rig.Unsupported, "snapshots are kept in the archive, and the host was started without --archive")

// snapshots is a host's way to its workspaces' snapshots. Inside its seal, each is
// a line of traits as JSON, and then the saved machine.
type snapshots struct {
	// bucket is nil on a host with no archive.
	bucket bucket.Bucket
	saves  *semaphore.Weighted
	// basesBytes caps each workspace's base disks.
	basesBytes uint64
}

func newSnapshots(options Options) snapshots {
	return snapshots{bucket: sparing(options.Snapshots), saves: semaphore.NewWeighted(maxSaves), basesBytes: options.WorkspaceBases}
}

func (s snapshots) bases(of link.OpenRequest) pack.Bases {
	return pack.Bases{Bucket: of.DiskKey.Over(s.bucket), Workspace: of.Workspace, MaxBytes: s.basesBytes}
}

// archiveFailure logs a cause that may name the bucket.
func archiveFailure(err error, what string) error {
	if _, worded := errors.AsType[*rig.Error](err); err == nil || worded {
		return err
	}
	slog.Warn(what, "error", err)
	return rig.Errorf(rig.Unavailable, "the host could not %s; its log has the cause", what)
}

func (s snapshots) put(ctx context.Context, request link.SaveRequest, capture *machine.Capture, in *instance) (saved link.Saved, err error) {
	bases := s.bases(in.request)
	// First, so that no upload stands open while the base disk is kept.
	needs, err := capture.Pin(ctx, bases)
	if err != nil {
		return saved, err
	}
	if saved.Needs, err = json.Marshal(needs); err != nil {
		return saved, err
	}
	line, err := json.Marshal(in.traits())
	if err != nil {
		return saved, err
	}
	saved.Bytes, err = request.Object.Put(ctx, s.bucket, request.MaxBytes, func(to io.Writer) error {
		if _, err := to.Write(append(line, '\n')); err != nil {
			return err
		}
		_, err := capture.Save(ctx, to, bases)
		return err
	})
	return saved, err
}
