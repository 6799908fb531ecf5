package shim

import (
	"context"
	"errors"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
	"github.com/rigs/rigs/shim/wire"
)

func (s *Shim) save(ctx context.Context, request link.SaveRequest, _ *wire.Stream) (link.Saved, error) {
	in, err := s.findCopyable(request.Ref)
	if err != nil {
		return link.Saved{}, err
	}
	if s.snapshots.bucket == nil {
		return link.Saved{}, errNoArchive
	}
	if err := s.snapshots.saves.Acquire(ctx, 1); err != nil {
		return link.Saved{}, err
	}
	defer s.snapshots.saves.Release(1)
	capture, err := in.captureAs(ctx, request.Actor)
	if err != nil {
		return link.Saved{}, err
	}
	defer capture.Close()
	saved, err := s.snapshots.put(ctx, request, capture, in)
	if errors.Is(err, sealed.ErrTooLarge) {
		return saved, rig.Errorf(rig.TooLarge, "the snapshot is over %d bytes", request.MaxBytes)
	}
	return saved, archiveFailure(err, "store the snapshot")
}
