package engine

// InputKind says what an Input does.
type InputKind int

// The kinds of input.
const (
	MouseMove InputKind = iota
	MouseDown
	MouseUp
	Wheel
	KeyDown
	KeyUp
)

// Button is a mouse button, numbered as in the DOM.
type Button int

// The buttons.
const (
	Left Button = iota
	Middle
	Right
)

// Input is one event of a mouse or a keyboard.
type Input struct {
	Kind InputKind
	// X and Y are the pointer's place in the top frame's viewport, for every mouse
	// and wheel event. A MouseMove to that place comes before a MouseDown.
	X, Y   int
	Button Button
	// Count is 2 for the second press and release of a double click, and so on.
	Count int
	// DX and DY are a wheel's pixels.
	DX, DY int
	// Key is one character, or a DOM key name that rig.KeyNames lists.
	Key string
}

// namedKey is a key that types no character, in each protocol's terms.
type namedKey struct {
	webDriver rune
	keyCode   int
}

var namedKeys = map[string]namedKey{
	"Backspace": {0xE003, 8}, "Tab": {0xE004, 9}, "Enter": {0xE006, 13}, "Shift": {0xE008, 16},
	"Control": {0xE009, 17}, "Alt": {0xE00A, 18}, "Pause": {0xE00B, 19}, "Escape": {0xE00C, 27},
	"PageUp": {0xE00E, 33}, "PageDown": {0xE00F, 34}, "End": {0xE010, 35}, "Home": {0xE011, 36},
	"ArrowLeft": {0xE012, 37}, "ArrowUp": {0xE013, 38}, "ArrowRight": {0xE014, 39}, "ArrowDown": {0xE015, 40},
	"Insert": {0xE016, 45}, "Delete": {0xE017, 46}, "Meta": {0xE03D, 91},
	"F1": {0xE031, 112}, "F2": {0xE032, 113}, "F3": {0xE033, 114}, "F4": {0xE034, 115},
	"F5": {0xE035, 116}, "F6": {0xE036, 117}, "F7": {0xE037, 118}, "F8": {0xE038, 119},
	"F9": {0xE039, 120}, "F10": {0xE03A, 121}, "F11": {0xE03B, 122}, "F12": {0xE03C, 123},
}

// KeyCode gives the legacy keyCode of a named key, or 0 for a character.
func KeyCode(key string) int { return namedKeys[key].keyCode }

// Source is an input source of W3C WebDriver, with its actions.
type Source struct {
	Type    string           `json:"type"`
	ID      string           `json:"id"`
	Actions []map[string]any `json:"actions"`
}

// Actions gives events as the "actions" of WebDriver's POST /actions and of
// BiDi's input.performActions. Sources act in step, so each pauses while
// another acts.
func Actions(events []Input) []Source {
	var sources []Source
	index := map[string]int{}
	for tick, event := range events {
		kind, action := event.action()
		if _, ok := index[kind]; !ok {
			index[kind] = len(sources)
			sources = append(sources, Source{Type: kind, ID: kind})
		}
		source := &sources[index[kind]]
		for len(source.Actions) < tick {
			source.Actions = append(source.Actions, map[string]any{"type": "pause", "duration": 0})
		}
		source.Actions = append(source.Actions, action)
	}
	return sources
}

func (in Input) action() (source string, action map[string]any) {
	key := in.Key
	if named, ok := namedKeys[key]; ok {
		key = string(named.webDriver)
	}
	switch in.Kind {
	case MouseMove:
		return "pointer", map[string]any{"type": "pointerMove", "x": in.X, "y": in.Y, "duration": 0}
	case MouseDown:
		return "pointer", map[string]any{"type": "pointerDown", "button": in.Button}
	case MouseUp:
		return "pointer", map[string]any{"type": "pointerUp", "button": in.Button}
	case Wheel:
		return "wheel", map[string]any{"type": "scroll", "x": in.X, "y": in.Y, "deltaX": in.DX, "deltaY": in.DY, "duration": 0}
	case KeyDown:
		return "key", map[string]any{"type": "keyDown", "value": key}
	default:
		return "key", map[string]any{"type": "keyUp", "value": key}
	}
}
