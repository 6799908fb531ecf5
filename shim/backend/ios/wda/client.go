// Package wda is a client of WebDriverAgent, the HTTP server inside a simulator
// that touches its screen. It answers one request at a time.
package wda

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rigs/rigs/shim/bulk"
)

// Version is the release whose routes this package uses.
const Version = "16.5.1"

// BundleID is that of the app which serves.
const BundleID = "com.facebook.WebDriverAgentRunner.xctrunner"

// maxAnswerBytes is well above the screenshot of the largest iPad.
const maxAnswerBytes = 64 << 20

// Client holds one session of one WebDriverAgent.
type Client struct {
	address   string
	transport *http.Transport
	session   atomic.Pointer[string]
	waiting   atomic.Int64
}

// New gives a client of the server at HOST:PORT.
func New(address string) *Client {
	c := &Client{address: address, transport: &http.Transport{DisableCompression: true, MaxResponseHeaderBytes: bulk.Small}}
	c.session.Store(new(""))
	return c
}

// Close drops the connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// refusal is an error that the server answered. An app can choose its message.
type refusal struct {
	Kind    string `json:"error"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return fmt.Sprintf("%.64s: %.500q", r.Kind, r.Message) }

type object = map[string]any

// call sends body, if it is not nil, and decodes the answer's value.
func call[Value any](ctx context.Context, c *Client, path string, body object) (value Value, err error) {
	c.waiting.Add(1)
	defer c.waiting.Add(-1)
	status, answer, err := c.exchange(ctx, path, body)
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
	case status == http.StatusOK:
		value, err = unwrap[Value](answer)
	default:
		var refused refusal
		if refused, err = unwrap[refusal](answer); err == nil {
			err = &refused
		}
	}
	if err != nil {
		return value, fmt.Errorf("WebDriverAgent: %w", err)
	}
	return value, nil
}

func unwrap[Value any](answer []byte) (Value, error) {
	var envelope struct {
		Value Value `json:"value"`
	}
	err := bulk.CheckJSON(answer)
	if err == nil {
		err = json.Unmarshal(answer, &envelope, jsontext.AllowInvalidUTF8(true))
	}
	return envelope.Value, err
}

func (c *Client) exchange(ctx context.Context, path string, body object) (status int, answer []byte, err error) {
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		if content, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+path, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	// Unlike an http.Client, this follows no redirect.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1)); len(answer) > maxAnswerBytes {
		err = fmt.Errorf("the answer is over %d MiB", maxAnswerBytes>>20)
	}
	return response.StatusCode, answer, err
}

// Stamp gives the UPGRADE_TIMESTAMP variable that the server was started with.
func (c *Client) Stamp(ctx context.Context) (string, error) {
	status, err := call[struct {
		Build struct {
			Stamp string `json:"upgradedAt"`
		} `json:"build"`
	}](ctx, c, "/status", nil)
	return status.Build.Stamp, err
}

// Ping asks for a sign of life. A request would wait behind a slow one, so while
// one runs it is enough that the server listens.
func (c *Client) Ping(ctx context.Context) error {
	if c.waiting.Load() == 0 {
		_, err := c.Stamp(ctx)
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// Begin starts a session, which ends any other.
func (c *Client) Begin(ctx context.Context) error {
	session, err := call[struct {
		ID string `json:"sessionId"`
	}](ctx, c, "/session", object{"capabilities": object{"alwaysMatch": object{}}})
	if err != nil {
		return err
	}
	c.session.Store(new("/session/" + url.PathEscape(session.ID)))
	// Stills wait for the screen to settle, so input need not.
	_, err = call[jsontext.Value](ctx, c, *c.session.Load()+"/appium/settings", object{"settings": object{"waitForIdleTimeout": 0, "animationCoolOffTimeout": 0}})
	return err
}

// act posts within the session. One that was lost is begun again, which is safe
// since the server refused before doing anything.
func (c *Client) act(ctx context.Context, path string, body object) error {
	_, err := call[jsontext.Value](ctx, c, *c.session.Load()+path, body)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Kind == "invalid session id" {
		if err = c.Begin(ctx); err == nil {
			_, err = call[jsontext.Value](ctx, c, *c.session.Load()+path, body)
		}
	}
	return err
}
