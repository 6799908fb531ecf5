package rigs

import (
	"context"
	"io"
	"log/slog"
	"path"
	"sync"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// moved is the audit row of a person's drop or download.
type moved struct {
	Count    int          `json:"count"`
	Bytes    int64        `json:"bytes"`
	Paths    []string     `json:"paths" log:"plain"`
	Delivery rig.Delivery `json:"delivery" log:"plain"`
}

// reach is what a call to a rig's host needs.
type reach struct {
	session *wire.Session
	ref     link.Ref
	actor   link.Actor
}

// transfer calls a rig's host under an audit row. Counts and sizes are known
// only afterwards, so the row is then written again from facts.
func (s *Service) transfer(ctx context.Context, caller auth.Caller, id, action string, access rig.Access, facts any, do func(reach) error) error {
	row, err := s.recall(ctx, caller, id)
	if err != nil {
		return err
	}
	entry, err := s.entry(caller, row, action, access, facts, false)
	if err != nil {
		return err
	}
	return s.under(ctx, caller, row, entry, func(actor link.Actor, seq int64) error {
		session, err := s.fleet.Session(ctx, row)
		if err != nil {
			return err
		}
		if err := do(reach{session, row.Ref(), actor}); err != nil || actor.Control.Private {
			return err
		}
		final, err := s.entry(caller, row, action, access, facts, false)
		if final.At = entry.At; err == nil {
			err = s.store.Amend(context.WithoutCancel(ctx), final, seq)
		}
		if err != nil {
			slog.Warn("amend audit row", "rig", row.ID, "seq", seq, "error", err)
		}
		return nil
	})
}

// Drop makes all the files that feed gives it, or none. The context that feed
// gets ends if the rig fails the drop.
func (s *Service) Drop(ctx context.Context, caller auth.Caller, id string, attempt auth.Attempt, feed func(context.Context, Dropping) error) (answer schema.Dropped, err error) {
	facts := new(moved)
	err = s.transfer(ctx, caller, id, "drop_files", rig.Mutate, facts, func(to reach) error {
		dropped, err := drop(ctx, to.session, link.DropRequest{Ref: to.ref, Actor: to.actor, Deliver: true, Key: attempt.Step(0).Key}, feed)
		answer.Delivery, answer.Note = dropped.Delivery, dropped.Note
		facts.Delivery, facts.Count = dropped.Delivery, len(dropped.Files)
		for _, file := range dropped.Files {
			answer.Files = append(answer.Files, schema.DroppedFile{Name: path.Base(file.Path), GuestPath: file.Path, Size: file.Size})
			facts.Bytes, facts.Paths = facts.Bytes+file.Size, append(facts.Paths, file.Path)
		}
		return err
	})
	return answer, err
}

// Dropping is a drop under way. Writes are the content of the file last begun.
type Dropping struct{ call *wire.Call[link.Dropped] }

// Begin starts a file, or gives the drop's point.
func (d Dropping) Begin(part link.DropPart) error {
	body, err := wire.Marshal(part)
	if err != nil {
		return err
	}
	return d.call.Send(wire.Part, body)
}

func (d Dropping) Write(data []byte) (int, error) { return d.call.Write(data) }

// drop makes the files that feed gives, or nothing if either end fails.
func drop(ctx context.Context, session *wire.Session, request link.DropRequest, feed func(context.Context, Dropping) error) (link.Dropped, error) {
	return upload(ctx, session, link.DropFiles, request, func(ctx context.Context, call *wire.Call[link.Dropped]) error {
		return feed(ctx, Dropping{call})
	})
}

// upload makes a call whose data comes from feed, and cancels it if feed fails.
func upload[Req, Res any](ctx context.Context, session *wire.Session, method wire.Method[Req, Res], request Req, feed func(context.Context, *wire.Call[Res]) error) (none Res, _ error) {
	var feeding sync.WaitGroup
	defer feeding.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	call, err := method.Open(ctx, session, request)
	if err != nil {
		return none, err
	}
	feeding.Go(func() {
		err := feed(ctx, call)
		if err == nil {
			err = call.CloseSend()
		}
		if err != nil {
			cancel(err)
		}
	})
	return call.Wait(nil)
}

// ReadFile copies a rig's file to w.
func (s *Service) ReadFile(ctx context.Context, caller auth.Caller, id, name string, w io.Writer) error {
	facts := &moved{Count: 1, Paths: []string{name}}
	return s.transfer(ctx, caller, id, "read_file", rig.Observe, facts, func(to reach) error {
		_, err := link.ReadFile.Receive(ctx, to.session, link.ReadFileRequest{Ref: to.ref, Actor: to.actor, Path: name}, func(_ wire.Channel, data []byte) error {
			n, err := w.Write(data)
			facts.Bytes += int64(n)
			return err
		})
		return err
	})
}

// Downloads lists a browser's downloads.
func (s *Service) Downloads(ctx context.Context, caller auth.Caller, id string) (data rig.DownloadsData, err error) {
	facts := new(moved)
	err = s.transfer(ctx, caller, id, "downloads", rig.Observe, facts, func(to reach) (err error) {
		data, err = link.ListDownloads.Call(ctx, to.session, link.DownloadsRequest{Ref: to.ref, Actor: to.actor})
		facts.Count = len(data.Files)
		return err
	})
	return data, err
}
