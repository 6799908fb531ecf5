package rig

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseChords(t *testing.T) {
	const ctrl, alt, super = 0xffe3, 0xffe9, 0xffeb
	for text, want := range map[string][]Chord{
		"ctrl+s": {{ctrl, 's'}}, "CTRL+S": {{ctrl, 's'}}, "Control_L + s": {{ctrl, 's'}}, "A": {{'A'}}, " ": {{' '}},
		"alt+Tab": {{alt, KeyTab}}, "enter": {{KeyReturn}}, "cmd+ArrowLeft": {{super, 0xff51}}, "ESC": {{0xff1b}},
		"ctrl++": {{ctrl, '+'}}, "ctrl+-": {{ctrl, '-'}}, "ctrl+minus": {{ctrl, '-'}}, "slash": {{'/'}}, "+": {{'+'}},
		"Page_Down": {{0xff56}}, "F12": {{0xffc9}}, "KP_9": {{0xffb9}}, "Caps_Lock": {{KeyCapsLock}}, "Menu": {{0xff67}},
		"ctrl+a Delete": {{ctrl, 'a'}, {0xffff}}, "测": {{0x1006d4b}}, "U20AC": {{0x10020ac}}, "undo": {{0xff65}},
	} {
		got, err := ParseChords(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestDesktopRefusals(t *testing.T) {
	for body, field := range map[string]string{
		`{"action":"key","text":"hello"}`:                                      "text",
		`{"action":"key","text":"ctrl+"}`:                                      "text",
		`{"action":"key","text":"--"}`:                                         "text",
		`{"action":"left_click","text":"ctrl+a"}`:                              "text",
		`{"action":"scroll","scroll_direction":"up","text":"x"}`:               "text",
		`{"action":"hold_key","text":"a b","duration":1}`:                      "text",
		`{"action":"hold_key","text":"a","duration":61}`:                       "duration",
		`{"action":"left_click_drag"}`:                                         "coordinate",
		`{"action":"left_click_drag","path":[[1,1],[2,2]],"coordinate":[1,1]}`: "path",
		`{"action":"set_display","width":2561,"height":800}`:                   "width",
	} {
		if _, _, err := ParseActions(Desktop, []byte(body)); err == nil || AsError(err, "").Field != field {
			t.Errorf("%s: got %v, want a refusal of %s", body, err, field)
		}
	}
}

func TestAuditConcealsKeysThatType(t *testing.T) {
	redactor := Redactor{Conceal: func([]byte) any { return "concealed" }}
	for text, kept := range map[string]bool{"ctrl+s": true, "Return": true, "shift+Tab": true, "p": false, "shift+p": false, "p w Return": false, "KP_1": false} {
		if got := redactor.Audit(&ChordArgs{Text: text})["text"]; (got == text) != kept {
			t.Errorf("%q is logged as %v", text, got)
		}
	}
}

func FuzzParseChords(f *testing.F) {
	f.Add("ctrl+shift++ Page_Down U20AC")
	f.Fuzz(func(t *testing.T, text string) {
		chords, err := ParseChords(text)
		if (err == nil) == (len(chords) == 0) || err != nil && !strings.HasPrefix(err.Error(), "text ") {
			t.Errorf("%q gives %v, %v", text, chords, err)
		}
	})
}
