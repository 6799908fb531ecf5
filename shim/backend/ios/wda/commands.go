package wda

import (
	"context"
	"image"
	"time"
)

// tapLength is how long a tap's finger stays down.
const tapLength = 50 * time.Millisecond

// Tap touches a place, in points.
func (c *Client) Tap(ctx context.Context, at image.Point) error {
	return c.touch(ctx, at, object{"type": "pause", "duration": tapLength.Milliseconds()})
}

// Swipe drags a finger.
func (c *Client) Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error {
	return c.touch(ctx, from, move(to, duration))
}

func move(to image.Point, duration time.Duration) object {
	return object{"type": "pointerMove", "x": to.X, "y": to.Y, "duration": duration.Milliseconds()}
}

func (c *Client) touch(ctx context.Context, at image.Point, whileDown object) error {
	return c.act(ctx, "/actions", object{"actions": []object{{
		"type": "pointer", "id": "finger", "parameters": object{"pointerType": "touch"},
		"actions": []object{move(at, 0), {"type": "pointerDown"}, whileDown, {"type": "pointerUp"}},
	}}})
}

// Type sends text to the focused field.
func (c *Client) Type(ctx context.Context, text string) error {
	return c.act(ctx, "/wda/keys", object{"value": []string{text}})
}

// Press presses the key with that code in USB's keyboard page.
func (c *Client) Press(ctx context.Context, usage int) error {
	const keyboardPage, seconds = 7, 0.01
	return c.act(ctx, "/wda/performIoHidEvent", object{"page": keyboardPage, "usage": usage, "duration": seconds})
}

// Modifiers are XCTest's flags for held keys.
type Modifiers int

// The modifiers.
const (
	Shift Modifiers = 2 << iota
	Control
	Option
	Command
)

// Chord presses a character's key on a hardware keyboard.
func (c *Client) Chord(ctx context.Context, character string, held Modifiers) error {
	return c.act(ctx, "/wda/element/0/keyboardInput", object{"keys": []object{{"key": character, "modifierFlags": held}}})
}

// Home goes to the home screen.
func (c *Client) Home(ctx context.Context) error {
	_, err := call[any](ctx, c, "/wda/homescreen", object{})
	return err
}

// Lock locks the screen.
func (c *Client) Lock(ctx context.Context) error { return c.act(ctx, "/wda/lock", object{}) }

// Unlock unlocks it.
func (c *Client) Unlock(ctx context.Context) error { return c.act(ctx, "/wda/unlock", object{}) }

// Front gives the bundle id of the app in front.
func (c *Client) Front(ctx context.Context) (string, error) {
	app, err := call[struct {
		BundleID string `json:"bundleId"`
	}](ctx, c, "/wda/activeAppInfo", nil)
	return app.BundleID, err
}

// Screenshot gives a PNG file in base64, in pixels.
func (c *Client) Screenshot(ctx context.Context) (string, error) {
	return call[string](ctx, c, "/screenshot", nil)
}

// Rect is an area in points.
type Rect struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Screen gives the screen's size.
func (c *Client) Screen(ctx context.Context) (Rect, error) {
	screen, err := call[struct {
		Size Rect `json:"screenSize"`
	}](ctx, c, "/wda/screen", nil)
	return screen.Size, err
}

// Node is an element of the app in front. Its flags are "1" or "0".
type Node struct {
	Type        string `json:"type"`
	ID          string `json:"rawIdentifier"`
	Label       string `json:"label"`
	Value       string `json:"value"`
	Placeholder string `json:"placeholderValue"`
	Rect        Rect   `json:"rect"`
	Enabled     string `json:"isEnabled"`
	Visible     string `json:"isVisible"`
	Focused     string `json:"isFocused"`
	Children    []Node `json:"children"`
}

// Tree gives the elements of the app in front.
func (c *Client) Tree(ctx context.Context) (Node, error) {
	return call[Node](ctx, c, "/source?format=json&excluded_attributes=accessible,nativeAccessibilityElement,frame,nativeFrame,traits", nil)
}
