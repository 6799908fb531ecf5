package chromium

import (
	"context"
	"image"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	shiftBit = 8
	leftBit  = 1
)

var modifierBits = map[string]int{"Alt": 1, "Control": 2, "Meta": 4, "Shift": shiftBit}

var mouseButtons = map[engine.Button]struct {
	name string
	bit  int
}{engine.Left: {"left", leftBit}, engine.Right: {"right", 2}, engine.Middle: {"middle", 4}}

// physicalKey is a key of a US keyboard.
type physicalKey struct {
	code    string
	keyCode int
	shifted bool
}

var keyboard = func() map[string]physicalKey {
	keys := map[string]physicalKey{" ": {code: "Space", keyCode: ' '}}
	add := func(plain, shifted byte, code string, keyCode int) {
		keys[string(plain)], keys[string(shifted)] = physicalKey{code, keyCode, false}, physicalKey{code, keyCode, true}
	}
	for letter := byte('A'); letter <= 'Z'; letter++ {
		add(letter-'A'+'a', letter, "Key"+string(letter), int(letter))
	}
	for digit := byte('0'); digit <= '9'; digit++ {
		add(digit, ")!@#$%^&*("[digit-'0'], "Digit"+string(digit), int(digit))
	}
	keyCodes := []int{186, 187, 188, 189, 190, 191, 192, 219, 220, 221, 222}
	for i, code := range strings.Fields("Semicolon Equal Comma Minus Period Slash Backquote BracketLeft Backslash BracketRight Quote") {
		add(";=,-./`[\\]'"[i], `:+<_>?~{|}"`[i], code, keyCodes[i])
	}
	return keys
}()

func (t *tab) Insert(ctx context.Context, text string) error {
	return ignoreGone(t.call(ctx, t.main.id, "Input.insertText", object{"text": text}, nil))
}

// Input sends events without waiting for each. A mouse move waits for the next
// frame unless a press follows it, so that saves far more than round trips.
func (t *tab) Input(ctx context.Context, events []engine.Input) error {
	var replies []*engine.Reply
	flush := func() error {
		for ; len(replies) > 0; replies = replies[1:] {
			if err := ignoreGone(translate(replies[0].Wait(ctx, nil))); err != nil {
				return err
			}
		}
		return nil
	}
	if len(events) > 1 && t.isAt(events[0]) {
		events = events[1:]
	}
	for i, event := range events {
		// Any move away from the press may start a drag and drop. One that stays
		// cannot, so the release of a plain click does not wait for a frame.
		if t.buttons&leftBit != 0 && t.strayed && (i == 0 || events[i-1].Kind == engine.MouseMove) {
			if err := flush(); err != nil {
				t.letGo(events[i:])
				return err
			}
			if dropped, ok := t.dragEvents(event); ok {
				replies = dropped
				continue
			}
		}
		method, params := t.command(event)
		replies = append(replies, t.send(t.main.id, method, params))
	}
	return flush()
}

// isAt reports whether event moves the pointer to where this document last saw
// it. A real pointer sends nothing then, and the move would cost a frame.
func (t *tab) isAt(event engine.Input) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return event.Kind == engine.MouseMove && t.pointer != nil && *t.pointer == image.Pt(event.X, event.Y)
}

// letGo sends the releases among events that were cut off.
func (t *tab) letGo(events []engine.Input) {
	for _, event := range events {
		if event.Kind == engine.MouseUp || event.Kind == engine.KeyUp {
			method, params := t.command(event)
			t.send(t.main.id, method, params)
		}
	}
}

// dragEvents sends what a mouse event means during a drag and drop, which
// Chromium leaves to its controller.
func (t *tab) dragEvents(event engine.Input) (replies []*engine.Reply, dragging bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.dragged == nil || !slices.Contains([]engine.InputKind{engine.MouseMove, engine.MouseUp}, event.Kind) {
		return nil, false
	}
	data, kinds := t.dragged, []string{"dragEnter", "dragOver"}
	if event.Kind == engine.MouseUp {
		kinds, t.dragged, t.buttons = []string{"drop"}, nil, t.buttons&^leftBit
	}
	for _, kind := range kinds {
		params := object{"type": kind, "x": event.X, "y": event.Y, "data": data, "modifiers": t.modifiers}
		replies = append(replies, t.send(t.main.id, "Input.dispatchDragEvent", params))
	}
	return replies, true
}

func (t *tab) command(event engine.Input) (method string, params object) {
	if event.Kind == engine.KeyDown || event.Kind == engine.KeyUp {
		return "Input.dispatchKeyEvent", t.keyEvent(event)
	}
	params = object{"x": event.X, "y": event.Y, "modifiers": t.modifiers}
	switch button := mouseButtons[event.Button]; event.Kind {
	case engine.MouseDown:
		if t.buttons == 0 {
			t.pressedAt, t.strayed = image.Pt(event.X, event.Y), false
		}
		t.buttons |= button.bit
		params["type"], params["button"], params["clickCount"] = "mousePressed", button.name, event.Count
	case engine.MouseUp:
		t.buttons &^= button.bit
		params["type"], params["button"], params["clickCount"] = "mouseReleased", button.name, event.Count
	case engine.Wheel:
		params["type"], params["deltaX"], params["deltaY"] = "mouseWheel", event.DX, event.DY
	default:
		if params["type"] = "mouseMoved"; t.buttons&leftBit != 0 {
			params["button"] = "left"
		}
		t.mu.Lock()
		t.pointer = new(image.Pt(event.X, event.Y))
		t.mu.Unlock()
		t.strayed = t.strayed || image.Pt(event.X, event.Y) != t.pressedAt
	}
	params["buttons"] = t.buttons
	return "Input.dispatchMouseEvent", params
}

func (t *tab) keyEvent(event engine.Input) object {
	key, text := keyboard[event.Key], event.Key
	if keyCode := engine.KeyCode(event.Key); keyCode != 0 {
		key, text = physicalKey{code: event.Key, keyCode: keyCode}, ""
	}
	if event.Key == "Enter" {
		text = "\r"
	}
	bit := modifierBits[event.Key]
	if bit != 0 {
		key.code += "Left"
	}
	params := object{"type": "keyUp", "key": event.Key, "code": key.code, "windowsVirtualKeyCode": key.keyCode}
	if t.modifiers &^= bit; event.Kind == engine.KeyDown {
		t.modifiers |= bit
		params["type"] = "rawKeyDown"
		if text != "" && t.modifiers&^shiftBit == 0 {
			params["type"], params["text"] = "keyDown", text
		}
	}
	if params["modifiers"] = t.modifiers; key.shifted {
		params["modifiers"] = t.modifiers | shiftBit
	}
	return params
}
