package x11

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

// partBytes fits one X request.
const partBytes = 240 << 10

// owner serves the selections that the agent holds.
type owner struct {
	window xproto.Window
	// offers holds each selection's content by target, under the session's lock.
	offers map[xproto.Atom]map[xproto.Atom][]byte
	// copies counts the times that another program took the clipboard, under the same lock.
	copies uint64
	// transfers belong to the goroutine that handles events.
	transfers map[destination]*transfer
}

// destination is where a program wants a selection.
type destination struct {
	window   xproto.Window
	property xproto.Atom
}

// transfer is long content on its way, in parts.
type transfer struct {
	target xproto.Atom
	rest   []byte
	moved  time.Time
}

func (s *session) openOwner() (err error) {
	s.owner = owner{offers: map[xproto.Atom]map[xproto.Atom][]byte{}, transfers: map[destination]*transfer{}}
	s.owner.window, err = s.newWindow()
	xfixes.SelectSelectionInput(s.x, s.root, s.atom(string(guest.Clipboard)), xfixes.SelectionEventMaskSetSelectionOwner)
	return err
}

func (s *session) offerSelection(_ context.Context, offer guest.SelectionOffer, _ *wire.Stream) (wire.None, error) {
	selection, byTarget := s.atom(string(offer.Selection)), map[xproto.Atom][]byte{}
	for _, form := range offer.Forms {
		for _, target := range form.Targets {
			byTarget[s.atom(target)] = form.Content
		}
	}
	s.mu.Change(func() { s.owner.offers[selection] = byTarget })
	return wire.None{}, xproto.SetSelectionOwnerChecked(s.x, s.owner.window, selection, xproto.TimeCurrentTime).Check()
}

// answer gives a program what it asks of a selection, or refuses.
func (s *session) answer(request xproto.SelectionRequestEvent) {
	s.mu.Lock()
	byTarget := s.owner.offers[request.Selection]
	s.mu.Unlock()
	to := destination{request.Requestor, cmp.Or(request.Property, request.Target)}
	switch content, ok := byTarget[request.Target]; {
	case request.Target == s.atom("TARGETS"):
		targets := []uint32{uint32(request.Target)}
		for target := range byTarget {
			targets = append(targets, uint32(target))
		}
		s.write(to, xproto.AtomAtom, 32, fromWords(targets))
	case !ok:
		to.property = xproto.AtomNone
	case len(content) <= partBytes:
		s.write(to, request.Target, 8, content)
	default:
		maps.DeleteFunc(s.owner.transfers, func(_ destination, t *transfer) bool { return time.Since(t.moved) > readLimit })
		s.owner.transfers[to] = &transfer{target: request.Target, rest: content, moved: time.Now()}
		s.listen(to.window, xproto.EventMaskPropertyChange)
		s.write(to, s.atom("INCR"), 32, fromWords([]uint32{uint32(len(content))}))
	}
	notice := xproto.SelectionNotifyEvent{Time: request.Time, Requestor: to.window, Selection: request.Selection, Target: request.Target, Property: to.property}
	xproto.SendEvent(s.x, false, to.window, xproto.EventMaskNoEvent, string(notice.Bytes()))
}

// continueTransfer sends the next part. An empty one is the last.
func (s *session) continueTransfer(to destination) {
	t := s.owner.transfers[to]
	if t == nil {
		return
	}
	part := t.rest[:min(len(t.rest), partBytes)]
	if t.rest, t.moved = t.rest[len(part):], time.Now(); len(part) == 0 {
		delete(s.owner.transfers, to)
	}
	s.write(to, t.target, 8, part)
}

func (s *session) write(to destination, kind xproto.Atom, bits byte, data []byte) {
	xproto.ChangeProperty(s.x, xproto.PropModeReplace, to.window, to.property, kind, bits, uint32(len(data)/int(bits/8)), data)
}
