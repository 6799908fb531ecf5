package x11

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jezek/xgb/damage"
	"github.com/jezek/xgb/xfixes"
	"github.com/jezek/xgb/xproto"

	"github.com/rigs/rigs/shim/wire"
)

const (
	// quietTime is longer than the gap between two frames of an animation.
	quietTime = 40 * time.Millisecond
	// settleLimit bounds the wait for a screen that never rests.
	settleLimit = 2 * time.Second
	// focusCheck is how often a ping looks whether its window still has the focus.
	focusCheck = 50 * time.Millisecond
)

// settler follows each input until its effect has been drawn, so that a still
// which comes later need not wait at all.
type settler struct {
	damage damage.Damage

	// The session's lock guards these.
	inputs, settled uint64
	drawn           bool
}

func (s *session) openSettler() (err error) {
	if s.settler.damage, err = s.newDamage(); err == nil {
		go s.followInputs()
	}
	return err
}

func (s *session) unsettle() { s.mu.Change(func() { s.settler.inputs++ }) }

func (s *session) settle(ctx context.Context, _ wire.None, _ *wire.Stream) (wire.None, error) {
	s.mu.Lock()
	last := s.settler.inputs
	s.mu.Unlock()
	if err := s.awaitWithin(ctx, settleLimit, func() bool { return s.settler.settled >= last }); !errors.Is(err, errLate) {
		return wire.None{}, err
	}
	return wire.None{}, nil
}

func (s *session) followInputs() {
	t := &s.settler
	var input uint64
	for s.await(s.life, func() bool { input = t.inputs; return t.settled < input }) == nil {
		if s.rest(func() bool { return t.inputs != input }) {
			s.mu.Change(func() { t.settled = input })
		}
	}
}

// rest waits until the focused program has read its events, nothing is drawn and
// little is computed, or until the limit. It gives up once overtaken is true.
func (s *session) rest(overtaken func() bool) bool {
	ctx, cancel := context.WithTimeout(s.life, settleLimit)
	defer cancel()
	t := &s.settler
	for pinged := false; ctx.Err() == nil; pinged = true {
		s.mu.Change(func() { t.drawn = false })
		damage.Subtract(s.x, t.damage, xfixes.RegionNone, xfixes.RegionNone)
		before := workloadUsage()
		if s.awaitWithin(ctx, quietTime, overtaken) == nil {
			return false
		}
		// Not sooner, so that a run of inputs costs one ping.
		if !pinged {
			_, _ = s.ping(ctx)
		}
		// In this order, so that a program which has just finished is seen to have drawn.
		if !s.drawn() && !workloadWaits() && workloadUsage()-before < quietTime/4 && s.sync() == nil && !s.drawn() {
			break
		}
	}
	return true
}

func (s *session) drawn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settler.drawn
}

// ping returns once the focused window's program has read all earlier events, or
// has lost the focus. It reports false for a program that takes no pings.
func (s *session) ping(ctx context.Context) (bool, error) {
	window, ping := s.activeWindow(), uint32(s.atom("_NET_WM_PING"))
	if !slices.Contains(s.words(window, "WM_PROTOCOLS"), ping) {
		return false, nil
	}
	id := uint32(s.serials.Add(1))
	s.mu.Change(func() { s.pongs[id] = false })
	defer s.mu.Change(func() { delete(s.pongs, id) })
	message := xproto.ClientMessageEvent{
		Format: 32, Window: window, Type: s.atom("WM_PROTOCOLS"),
		Data: xproto.ClientMessageDataUnionData32New([]uint32{ping, id, uint32(window), 0, 0}),
	}
	xproto.SendEvent(s.x, false, window, xproto.EventMaskNoEvent, string(message.Bytes()))
	for {
		err := s.awaitWithin(ctx, focusCheck, func() bool { return s.pongs[id] })
		if !errors.Is(err, errLate) {
			return true, err
		}
		if s.activeWindow() != window {
			return true, nil
		}
	}
}

func (s *session) activeWindow() xproto.Window {
	return xproto.Window(append(s.words(s.root, "_NET_ACTIVE_WINDOW"), xproto.WindowNone)[0])
}

func (s *session) sawPong(event xproto.ClientMessageEvent) {
	if event.Type != s.atom("WM_PROTOCOLS") {
		return
	}
	s.mu.Change(func() {
		if _, awaited := s.pongs[event.Data.Data32[1]]; awaited {
			s.pongs[event.Data.Data32[1]] = true
		}
	})
}
