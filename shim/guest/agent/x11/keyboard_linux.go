package x11

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jezek/xgb/xproto"

	"github.com/rigs/rigs/shim/rig"
)

const (
	// The last keycodes, of media keys that no device here has, are lent to
	// whatever the layout lacks.
	firstSpare = 208
	// typeAhead is how many characters a program may be behind, and so how many
	// can still appear after typing is stopped.
	typeAhead = 64
	// readLimit is how long a program may take over that many.
	readLimit = 30 * time.Second
	// blindWait stands in for a ping, before the spare keys change under a
	// program that takes none.
	blindWait = 100 * time.Millisecond
)

// spareCodes leaves out the keys that browsers act on whatever their keysym:
// play, pause, close, fast forward, print and search.
var spareCodes = [...]xproto.Keycode{
	210, 211, 212, 213, 217, 219, 220, 221, 222, 223, 224, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235,
	236, 237, 238, 239, 240, 241, 242, 243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255,
}

// keymap says how to make each keysym.
type keymap struct {
	fixed map[rig.Keysym][]control
	spare []rig.Keysym
}

func (h *hand) loadKeymap() error {
	if h.keys != nil {
		return nil
	}
	reply, err := xproto.GetKeyboardMapping(h.x, keycodeOffset, 256-keycodeOffset).Reply()
	if err != nil {
		return fmt.Errorf("read the keymap: %w", err)
	}
	h.keys = &keymap{fixed: map[rig.Keysym][]control{}}
	at := func(code, level int) rig.Keysym {
		return rig.Keysym(reply.Keysyms[(code-keycodeOffset)*int(reply.KeysymsPerKeycode)+level])
	}
	var shift control
	// Downwards, so that the main keys win over their twins.
	for code := firstSpare - 1; code >= keycodeOffset; code-- {
		if at(code, 0) == rig.KeyShift {
			shift = key(xproto.Keycode(code))
		}
	}
	for code := firstSpare - 1; code >= keycodeOffset; code-- {
		// Shift does not reach the second level of a keypad or function key.
		if sym := at(code, 1); sym>>8 != 0xff {
			h.keys.fixed[sym] = []control{shift, key(xproto.Keycode(code))}
		}
		h.keys.fixed[at(code, 0)] = []control{key(xproto.Keycode(code))}
	}
	for _, code := range spareCodes {
		h.keys.spare = append(h.keys.spare, at(int(code), 0))
	}
	return nil
}

func (k *keymap) controls(sym rig.Keysym) []control {
	if fixed := k.fixed[sym]; fixed != nil {
		return fixed
	}
	return []control{key(spareCodes[slices.Index(k.spare, sym)])}
}

// provide gives keys to as many of syms, from the start, as it can at once.
func (h *hand) provide(ctx context.Context, syms []rig.Keysym) (count int, err error) {
	var lent []rig.Keysym
	for ; count < len(syms); count++ {
		if sym := syms[count]; h.keys.fixed[sym] == nil && !slices.Contains(lent, sym) {
			if len(lent) == len(spareCodes) {
				break
			}
			lent = append(lent, sym)
		}
	}
	if !slices.ContainsFunc(lent, func(sym rig.Keysym) bool { return !slices.Contains(h.keys.spare, sym) }) {
		return count, nil
	}
	// A program looks a key up when it reads the event, not when it was sent.
	pinged, err := h.catchUp(ctx)
	if err == nil && !pinged {
		err = h.pause(ctx, blindWait)
	}
	if err != nil {
		return 0, err
	}
	kept := slices.DeleteFunc(slices.Clone(h.keys.spare), func(sym rig.Keysym) bool { return sym != 0 && slices.Contains(lent, sym) })
	h.keys.spare = slices.Concat(lent, kept, make([]rig.Keysym, len(spareCodes)))[:len(spareCodes)]
	// Both levels, since X would put a letter's lower case on a lone one.
	levels := make([]xproto.Keysym, 2*(256-firstSpare))
	for i, code := range spareCodes {
		both := levels[2*int(code-firstSpare):]
		both[0], both[1] = xproto.Keysym(h.keys.spare[i]), xproto.Keysym(h.keys.spare[i])
	}
	if err := xproto.ChangeKeyboardMappingChecked(h.x, 256-firstSpare, firstSpare, 2, levels).Check(); err != nil {
		return 0, err
	}
	// Chromium's input method hears of the change on another connection, which a key could overtake.
	_, err = h.catchUp(ctx)
	return count, err
}

var errNotReading = fmt.Errorf("the focused program has read no input for %v", readLimit)

func (h *hand) catchUp(ctx context.Context) (pinged bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readLimit, errNotReading)
	defer cancel()
	return h.ping(ctx)
}

// chord gives the keys to press, with Shift before any that needs it.
func (h *hand) chord(ctx context.Context, syms rig.Chord) (pressed []control, err error) {
	if err := h.loadKeymap(); err != nil {
		return nil, err
	}
	if _, err := h.provide(ctx, syms); err != nil {
		return nil, err
	}
	for _, sym := range syms {
		for _, c := range h.keys.controls(sym) {
			if !slices.Contains(pressed, c) {
				pressed = append(pressed, c)
			}
		}
	}
	return pressed, nil
}

func (h *hand) typeText(ctx context.Context, text string) (err error) {
	var syms []rig.Keysym
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		sym, _ := rig.RuneKeysym(r)
		syms = append(syms, sym)
	}
	state, err := xproto.QueryPointer(h.x, h.root).Reply()
	if err := errors.Join(err, h.loadKeymap()); err != nil {
		return err
	}
	// Each change of keyboard has every program read the keymap again, so one types it all.
	host := !slices.ContainsFunc(syms, func(sym rig.Keysym) bool {
		return h.keys.fixed[sym] == nil || !h.onDevices(downs(h.keys.fixed[sym]))
	})
	if state.Mask&xproto.ModMaskLock != 0 {
		capsLock := tap(h.keys.fixed[rig.KeyCapsLock])
		if err := h.strikeOn(ctx, host, capsLock); err != nil {
			return err
		}
		// A cancelled call no longer reaches the host.
		defer func() { err = errors.Join(err, h.strikeOn(h.life, false, capsLock)) }()
	}
	if typed, err := h.typeKeysyms(ctx, host, syms); err != nil {
		return fmt.Errorf("stopped after about %d of %d characters: %w", typed, len(syms), err)
	}
	return nil
}

func (h *hand) typeKeysyms(ctx context.Context, host bool, syms []rig.Keysym) (typed int, err error) {
	for typed < len(syms) {
		count, err := h.provide(ctx, syms[typed:])
		if err != nil {
			return typed, err
		}
		for run := range slices.Chunk(syms[typed:typed+count], typeAhead) {
			var strokes []stroke
			for _, sym := range run {
				strokes = append(strokes, tap(h.keys.controls(sym))...)
			}
			if err = h.strikeOn(ctx, host, strokes); err == nil && len(syms) > 1 {
				_, err = h.catchUp(ctx)
			}
			if err != nil {
				return typed, err
			}
			typed += len(run)
		}
	}
	return typed, nil
}
