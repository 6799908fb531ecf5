package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/view"
)

// dialStream opens a socket that closes when ctx ends.
func dialStream(ctx context.Context, address string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library owns it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	return conn, nil
}

func (s *stream) dial(ctx context.Context, address string) error {
	conn, err := dialStream(ctx, address)
	s.write = func(message []byte) error { return conn.Write(ctx, websocket.MessageText, message) }
	s.read = func() ([]byte, error) {
		_, message, err := conn.Read(ctx)
		return message, err
	}
	return err
}

// both fills in a message for a press, and again for its release.
func both(format, press, release string, rest ...any) []string {
	return []string{fmt.Sprintf(format, append([]any{press}, rest...)...), fmt.Sprintf(format, append([]any{release}, rest...)...)}
}

func (r browserRig) stream(ctx context.Context) (*stream, error) {
	link, err := r.api.Link(ctx, r.id, schema.LinkRequest{Lane: schema.LaneControl})
	if err != nil {
		return nil, err
	}
	s := &stream{
		name:  "Rigs",
		key:   func(name string) []string { return []string{fmt.Sprintf(`{"action":"key","key":%q}`, name)} },
		click: both(`{"action":%q,"coordinate":[%d,%d]}`, "left_mouse_down", "left_mouse_up", bannerX, bannerY),
		picture: func(message []byte) ([]byte, error) {
			frame, err := view.Parse(message)
			if err != nil {
				return nil, err
			}
			return frame.Patches[0].Image, nil
		},
	}
	s.receive = func(message []byte) (bool, error) {
		if message[0] == view.KindFrame {
			return true, s.write([]byte(schema.StreamAck))
		}
		if bytes.HasPrefix(message, []byte(`{"type":"error"`)) {
			return false, errors.New(string(message))
		}
		return false, nil
	}
	if err := s.dial(ctx, link.URL); err != nil {
		return nil, err
	}
	return s, s.send([]string{`{"type":"take","private":false}`})
}

// stream keeps agent-browser's defaults: our size and quality, and no acknowledgements.
func (a *agentBrowser) stream(ctx context.Context) (*stream, error) {
	var status struct {
		Data struct {
			Port int `json:"port"`
		} `json:"data"`
	}
	output, err := a.run(ctx, "stream", "status", "--json")
	if err := errors.Join(err, json.Unmarshal([]byte(output), &status)); err != nil {
		return nil, err
	}
	s := &stream{
		name: "agent-browser",
		key: func(name string) []string {
			return both(`{"type":"input_keyboard","eventType":%q,"key":%q,"text":%[2]q}`, "keyDown", "keyUp", name)
		},
		click: both(`{"type":"input_mouse","eventType":%q,"x":%d,"y":%d,"button":"left","clickCount":1}`,
			"mousePressed", "mouseReleased", bannerX, bannerY),
		receive: func(message []byte) (bool, error) { return bytes.Contains(message, []byte(`"type":"frame"`)), nil },
		picture: func(message []byte) ([]byte, error) {
			var frame struct {
				Data []byte `json:"data"`
			}
			err := json.Unmarshal(message, &frame)
			return frame.Data, err
		},
	}
	return s, s.dial(ctx, fmt.Sprintf("ws://%s:%d", loopback, status.Data.Port))
}

// stream takes the socket over, so r takes no more calls.
func (r *rawCDP) stream(context.Context) (*stream, error) {
	s := &stream{
		name: "raw CDP", read: r.read, write: r.write,
		key: func(name string) []string {
			return both(`{"id":0,"method":"Input.dispatchKeyEvent","params":{"type":%q,"key":%q,"text":%[2]q}}`, "keyDown", "keyUp", name)
		},
		click: both(`{"id":0,"method":"Input.dispatchMouseEvent","params":{"type":%q,"x":%d,"y":%d,"button":"left","clickCount":1}}`,
			"mousePressed", "mouseReleased", bannerX, bannerY),
		receive: func(message []byte) (bool, error) {
			if !bytes.HasPrefix(message, []byte(`{"method":"Page.screencastFrame"`)) {
				return false, nil
			}
			var event struct {
				Params struct {
					Session int `json:"sessionId"`
				} `json:"params"`
			}
			err := json.Unmarshal(message, &event)
			return true, errors.Join(err, r.send("Page.screencastFrameAck", object{"sessionId": event.Params.Session}))
		},
		picture: func(message []byte) ([]byte, error) {
			var event struct {
				Params struct {
					Data []byte `json:"data"`
				} `json:"params"`
			}
			err := json.Unmarshal(message, &event)
			return event.Params.Data, err
		},
	}
	return s, r.send("Page.startScreencast", object{"format": "jpeg", "quality": view.DefaultQuality.JPEG, "sendLastFrame": true})
}
