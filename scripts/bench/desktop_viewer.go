package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/view/viewtest"
)

// pointerX and pointerY are a point in the editor's text.
const pointerX, pointerY = 900, 500

// deskViewer draws one contestant's live view, and sends it a person's input.
type deskViewer struct {
	name string
	desk desk
	// press types a lower-case letter or a space, and wheel scrolls down one notch.
	press func(letter byte) error
	wheel func() error
	// received counts every byte from the server, but for pings.
	received atomic.Int64
	updated  chan struct{}

	mu      sync.Mutex // guards the rest
	screen  *image.RGBA
	drawnAt time.Time
	failure error
}

func newDeskViewer(name string, d desk) *deskViewer {
	return &deskViewer{name: name, desk: d, updated: make(chan struct{}, 1), screen: new(image.RGBA)}
}

// draw changes the screen, and notes the time.
func (v *deskViewer) draw(paint func() error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	err := paint()
	v.drawnAt, v.failure = time.Now(), errors.Join(v.failure, err)
	select {
	case v.updated <- struct{}{}:
	default:
	}
	return err
}

// follow takes messages until one fails.
func (v *deskViewer) follow(next func() error) {
	var err error
	for err == nil {
		err = next()
	}
	_ = v.draw(func() error { return err }) // await tells
}

// await gives the time of the first drawing after which shows is true.
func (v *deskViewer) await(shows func(*image.RGBA) bool) (time.Time, error) {
	for late := time.After(pixelPatience); ; {
		v.mu.Lock()
		shown, at, err := shows(v.screen), v.drawnAt, v.failure
		v.mu.Unlock()
		if shown || err != nil {
			return at, err
		}
		select {
		case <-v.updated:
		case <-late:
			return at, errors.New("the view never showed what it should")
		}
	}
}

type countingConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

// dial opens a connection that is counted, and that closes when ctx ends.
func (v *deskViewer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return countingConn{conn, &v.received}, nil
}

// watchRig takes control of a rig, and sends what the console's viewer would.
func watchRig(ctx context.Context, d desk) (*deskViewer, error) {
	link, err := d.api.Link(ctx, d.id, schema.LinkRequest{Lane: schema.LaneControl})
	if err != nil {
		return nil, err
	}
	v := newDeskViewer("Rigs", d)
	transport := &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) { return v.dial(ctx, address) }}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}, OnPingReceived: func(_ context.Context, payload []byte) bool {
		const headerBytes = 2
		v.received.Add(-int64(headerBytes + len(payload)))
		return true
	}}
	conn, _, err := websocket.Dial(ctx, link.URL, options) //nolint:bodyclose // the library owns it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	send := func(message string) error { return conn.Write(ctx, websocket.MessageText, []byte(message)) }
	v.press = func(letter byte) error { return send(fmt.Sprintf(`{"action":"type","text":"%c"}`, letter)) }
	v.wheel = func() error {
		return send(fmt.Sprintf(`{"action":"scroll","coordinate":[%d,%d],"scroll_direction":"down","scroll_amount":1}`, pointerX, pointerY))
	}
	go v.follow(func() error {
		kind, message, err := conn.Read(ctx)
		if err != nil || kind == websocket.MessageText {
			if strings.HasPrefix(string(message), `{"type":"error"`) {
				return errors.New(string(message))
			}
			return err
		}
		frame, err := view.Parse(message)
		if err != nil {
			return err
		}
		return errors.Join(v.draw(func() error { return viewtest.Draw(v.screen, frame) }), send(schema.StreamAck))
	})
	return v, send(`{"type":"take","private":false}`)
}
