package rig

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Keysym is X11's number for what a key means.
type Keysym uint32

// The keysyms that code refers to.
const (
	KeyReturn   Keysym = 0xff0d
	KeyTab      Keysym = 0xff09
	KeyShift    Keysym = 0xffe1
	KeyCapsLock Keysym = 0xffe5
)

const (
	unicodeKeysyms = 0x01000000
	maxChordKeys   = 8
	maxChords      = 32
)

// keysymRuns name keysyms from a first number on. Names are in lower case and
// without underscores, a slash parts aliases, and a dash skips a number.
var keysymRuns = map[Keysym]string{
	0x20: `space/spacebar exclam quotedbl numbersign/hash dollar percent ampersand apostrophe/quote parenleft parenright
		asterisk plus comma minus/dash/hyphen period/dot slash`,
	0x3a:   "colon semicolon less equal/equals greater question at",
	0x5b:   "bracketleft backslash bracketright asciicircum/caret underscore grave/backtick/backquote",
	0x7b:   "braceleft bar/pipe braceright asciitilde/tilde",
	0xfe03: "isolevel3shift/altgr",
	0xfe20: "isolefttab",
	0xff08: "backspace tab linefeed clear - return/enter - - - - - pause scrolllock sysreq - - - - - escape/esc",
	0xff50: "home left/arrowleft up/arrowup right/arrowright down/arrowdown prior/pageup/pgup next/pagedown/pgdn end begin",
	0xff60: "select print/printscreen/prtsc execute insert/ins - undo redo menu/contextmenu/apps find cancel help break",
	0xff7f: "numlock kpspace",
	0xff8d: "kpenter",
	0xff95: "kphome kpleft kpup kpright kpdown kpprior/kppageup kpnext/kppagedown kpend kpbegin kpinsert kpdelete",
	0xffaa: `kpmultiply kpadd kpseparator kpsubtract kpdecimal kpdivide kp0 kp1 kp2 kp3 kp4 kp5 kp6 kp7 kp8 kp9 - - - kpequal
		f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15 f16 f17 f18 f19 f20 f21 f22 f23 f24`,
	0xffe1: `shiftl/shift shiftr controll/control/ctrl/ctl/ctrll controlr/ctrlr capslock - - - altl/alt/option altr
		superl/super/cmd/command/win/windows/meta/metal superr/metar`,
	0xffff:     "delete/del",
	0x1008ff11: "xf86audiolowervolume xf86audiomute xf86audioraisevolume xf86audioplay xf86audiostop xf86audioprev xf86audionext",
	0x1008ff26: "xf86back xf86forward xf86stop xf86refresh",
}

var keyNameNoise = strings.NewReplacer("_", "", "-", "")

func namedKeysym(name string) (Keysym, bool) {
	name = keyNameNoise.Replace(strings.ToLower(name))
	for first, run := range keysymRuns {
		if !strings.Contains(run, name) {
			continue
		}
		for i, names := range strings.Fields(run) {
			if slices.Contains(strings.Split(names, "/"), name) {
				return first + Keysym(i), true
			}
		}
	}
	return 0, false
}

// RuneKeysym gives the keysym that types a character. Of the control
// characters, only line ends and tabs have one.
func RuneKeysym(r rune) (sym Keysym, ok bool) {
	switch {
	case r == '\n' || r == '\r':
		return KeyReturn, true
	case r == '\t':
		return KeyTab, true
	case r <= unicode.MaxLatin1:
		return Keysym(r), !unicode.IsControl(r)
	}
	return unicodeKeysyms + Keysym(r), true
}

// IsModifier reports whether the key changes what others mean while it is held.
func (k Keysym) IsModifier() bool {
	return k >= KeyShift && k <= 0xffee && k != KeyCapsLock || k == 0xfe03
}

// isCharacter reports whether the key, pressed alone, is a part of typed text.
func (k Keysym) isCharacter() bool {
	return k <= unicode.MaxLatin1 || k >= 0xffaa && k <= 0xffbd || k>>24 == unicodeKeysyms>>24
}

func parseKey(name string) (Keysym, bool) {
	if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
		return RuneKeysym(r)
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(name), "u"); ok && len(digits) >= 4 {
		if n, err := strconv.ParseUint(digits, 16, 21); err == nil && utf8.ValidRune(rune(n)) {
			return RuneKeysym(rune(n))
		}
	}
	return namedKeysym(name)
}

// Chord is keys that go down in order, and up in reverse.
type Chord []Keysym

// ParseChords reads chords in X11 spelling, such as "ctrl+s" or "ctrl+a Delete".
// Its error names the field text.
func ParseChords(text string) ([]Chord, error) {
	words := strings.Fields(strings.ReplaceAll(text, " + ", "+"))
	if len(text) == 1 {
		words = []string{text}
	}
	if len(words) == 0 || len(words) > maxChords {
		return nil, FieldError("text", "must hold 1 to %d chords, such as ctrl+s or Return", maxChords)
	}
	chords := make([]Chord, len(words))
	for i, word := range words {
		var err error
		if chords[i], err = parseChord(word); err != nil {
			return nil, err
		}
	}
	return chords, nil
}

func parseChord(word string) (Chord, error) {
	names, last := splitChord(word)
	if names = append(names, last); len(names) > maxChordKeys {
		return nil, FieldError("text", "has a chord of more than %d keys", maxChordKeys)
	}
	var chord Chord
	for _, name := range names {
		if len(names) > 1 {
			// Whoever writes CTRL+S does not mean Shift too.
			name = strings.ToLower(name)
		}
		sym, ok := parseKey(name)
		if !ok {
			return nil, FieldError("text", "has %s, which is not a key; use X11 names such as Return, Page_Down or ctrl+s, and type for text", quote(name))
		}
		if !slices.Contains(chord, sym) {
			chord = append(chord, sym)
		}
	}
	return chord, nil
}
