package x11

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// ownerLimit is how long a selection's owner may take over each answer.
	ownerLimit      = 10 * time.Second
	maxTargetsBytes = 16 << 10
)

// inbox is what has happened to a window that a selection is read into.
type inbox struct{ answered, refused, written bool }

func (s *session) deliver(window xproto.Window, change func(*inbox)) {
	s.mu.Change(func() {
		if box := s.inboxes[window]; box != nil {
			change(box)
		}
	})
}

func (s *session) newWindow() (xproto.Window, error) {
	window, err := xproto.NewWindowId(s.x)
	if err == nil {
		xproto.CreateWindow(s.x, 0, window, s.root, -1, -1, 1, 1, 0, xproto.WindowClassInputOnly, 0,
			xproto.CwEventMask, []uint32{xproto.EventMaskPropertyChange})
	}
	return window, err
}

func (s *session) readSelection(ctx context.Context, request guest.SelectionRequest, stream *wire.Stream) (guest.Selected, error) {
	selection := s.atom(string(request.Selection))
	offered, _, err := s.convert(ctx, selection, s.atom("TARGETS"), maxTargetsBytes)
	for _, target := range request.Targets {
		if err != nil || !slices.Contains(toWords(offered), uint32(s.atom(target))) {
			continue
		}
		var content []byte
		var truncated bool
		if content, truncated, err = s.convert(ctx, selection, s.atom(target), request.Limit); len(content) > 0 {
			return guest.Selected{Target: target, Truncated: truncated}, stream.Send(wire.Data, content)
		}
	}
	if errors.Is(err, errLate) {
		err = fmt.Errorf("the program that holds the selection did not answer in %v", ownerLimit)
	}
	return guest.Selected{}, err
}

// convert gives nothing if the owner refuses. Each call has a window of its own,
// which no late answer to another can reach.
func (s *session) convert(ctx context.Context, selection, target xproto.Atom, limit int) (content []byte, truncated bool, err error) {
	window, err := s.newWindow()
	if err != nil {
		return nil, false, err
	}
	defer xproto.DestroyWindow(s.x, window)
	box, property := new(inbox), s.atom("RIG_SELECTION")
	s.mu.Change(func() { s.inboxes[window] = box })
	defer s.mu.Change(func() { delete(s.inboxes, window) })

	xproto.ConvertSelection(s.x, window, selection, target, property, xproto.TimeCurrentTime)
	var refused bool
	if err := s.awaitWithin(ctx, ownerLimit, func() bool { refused = box.refused; return box.answered }); err != nil || refused {
		return nil, false, err
	}
	// Long content comes in parts, each asked for by deleting the one before. Parts
	// past the limit are still taken, as some owners serve nobody else meanwhile.
	for inParts, received := false, 0; received <= 4*guest.MaxSelectionBytes; {
		s.mu.Change(func() { box.written = false })
		part, err := xproto.GetProperty(s.x, true, window, property, xproto.AtomAny, 0, guest.MaxSelectionBytes/4+1).Reply()
		if err != nil {
			return nil, false, fmt.Errorf("read the selection: %w", err)
		}
		if part.Type == s.atom("INCR") && !inParts {
			inParts = true
		} else {
			received += len(part.Value)
			content, truncated = append(content, part.Value[:min(len(part.Value), limit-len(content))]...), received > limit
			if !inParts || len(part.Value) == 0 || part.BytesAfter > 0 {
				break
			}
		}
		if err := s.awaitWithin(ctx, ownerLimit, func() bool { return box.written }); err != nil {
			return nil, false, err
		}
	}
	return content, truncated, nil
}
