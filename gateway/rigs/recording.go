package rigs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/shim/replay"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/tape"
)

func (s *Service) shelf(ctx context.Context, caller auth.Caller, id string) (replay.Shelf, error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return replay.Shelf{}, err
	}
	return s.fleet.Shelf(row)
}

// Recording gives a page of a rig's spans, from a number on.
func (s *Service) Recording(ctx context.Context, caller auth.Caller, id string, from int) (spans []tape.Span, next int, err error) {
	shelf, err := s.shelf(ctx, caller, id)
	if err != nil {
		return nil, 0, err
	}
	spans, next, err = shelf.Spans(ctx, from)
	return spans, next, unreadable(err)
}

// Segment gives the events of one span.
func (s *Service) Segment(ctx context.Context, caller auth.Caller, id string, number int) ([]byte, error) {
	shelf, err := s.shelf(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	events, err := shelf.Segment(ctx, number)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, rig.Errorf(rig.NotFound, "the recording has no segment %d", number)
	}
	return events, unreadable(err)
}

// DeleteRecording erases that of a rig which has ended. It may be repeated.
func (s *Service) DeleteRecording(ctx context.Context, caller auth.Caller, id string) error {
	if err := caller.RequireKeeper("delete a recording"); err != nil {
		return err
	}
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return err
	}
	shelf, err := s.fleet.Shelf(row)
	if err != nil {
		return err
	} else if !row.Phase.Ended() {
		return rig.FieldError("id", "is that of a rig that is still being recorded; close it first")
	}
	if err := shelf.Bucket.Remove(ctx, shelf.Folder); err != nil {
		slog.Warn("remove a recording", "rig", row.ID, "error", err)
		return rig.Errorf(rig.Unavailable, "the recording could not be removed from the archive; try again")
	}
	slog.Info("a recording was deleted", "workspace", row.WorkspaceID, "rig", row.ID, "by", caller.Principal(), "token", caller.ID)
	return s.store.ForgetRecording(ctx, row.Ref())
}

// unreadable logs a cause that may name the bucket.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	slog.Warn("read a recording", "error", err)
	return rig.Errorf(rig.Unavailable, "the recording could not be read from the archive; the gateway's log has the cause")
}
