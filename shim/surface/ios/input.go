package ios

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rigs/rigs/shim/backend/ios/wda"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/mobile"
)

// burstBytes is about a second of typing, which a takeover may have to wait for.
const burstBytes = 64

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (h *handset) press(ctx context.Context, keys func(context.Context) error) error {
	return h.outsideSafari(ctx, func() error { return mobile.Finish(ctx, 0, keys) })
}

func (h *handset) typeText(ctx context.Context, text string) (rig.Result, error) {
	text = lineEnds.Replace(text)
	for rest := text; rest != ""; {
		// A burst never parts a letter from its accents.
		n := 0
		for n < min(burstBytes, len(rest)) {
			n += norm.NFC.NextBoundaryInString(rest[n:], true)
		}
		if err := h.press(ctx, func(ctx context.Context) error { return h.agent.Type(ctx, rest[:n]) }); err != nil {
			return rig.Result{}, fmt.Errorf("after %d characters: %w", utf8.RuneCountInString(text[:len(text)-len(rest)]), err)
		}
		rest = rest[n:]
	}
	return rig.Result{Text: fmt.Sprintf("Typed %d characters.", utf8.RuneCountInString(text))}, nil
}

// namedKey is how a key that is no character gets pressed.
type namedKey struct {
	// character is Apple's stand-in for it.
	character string
	// usage is its USB code, if typing the character would not press it.
	usage int
}

var namedKeys = map[string]namedKey{
	"Enter": {character: "\n"}, "Backspace": {character: "\b"}, "Tab": {character: "\t"}, "Escape": {"\x1b", 0x29},
	"ArrowUp": {"\uF700", 0x52}, "ArrowDown": {"\uF701", 0x51}, "ArrowLeft": {"\uF702", 0x50}, "ArrowRight": {"\uF703", 0x4F},
}

var modifiers = map[string]wda.Modifiers{"Shift": wda.Shift, "Control": wda.Control, "Alt": wda.Option, "Meta": wda.Command}

func (h *handset) key(ctx context.Context, args *rig.IOSKeyArgs) (rig.Result, error) {
	key, named := namedKeys[args.Key]
	if !named {
		key.character = args.Key
	}
	var held wda.Modifiers
	for _, name := range args.Modifiers {
		held |= modifiers[name]
	}
	result := rig.Result{Text: "Pressed the key."}
	if held != 0 {
		result.Notes = []string{"A key with modifiers is sure to arrive only on an iPad; an iPhone may ignore it, so look at the screen."}
	}
	return result, h.press(ctx, func(ctx context.Context) error {
		switch {
		case held != 0:
			return h.agent.Chord(ctx, key.character, held)
		case key.usage != 0:
			return h.agent.Press(ctx, key.usage)
		}
		return h.agent.Type(ctx, key.character)
	})
}

func (h *handset) button(ctx context.Context, verb string) (rig.Result, error) {
	press, text := h.agent.Home, "Went to the home screen."
	switch verb {
	case "lock":
		press, text = h.agent.Lock, "Locked the screen."
	case "unlock":
		press, text = h.agent.Unlock, "Unlocked the screen."
	}
	return rig.Result{Text: text}, mobile.Finish(ctx, 0, press)
}
