package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/schema"
)

// maxInputBytes keeps a paste well below the size at which the gateway hangs up.
const maxInputBytes = 32 << 10

// Terminal is a shell on a PTY in a rig.
type Terminal struct{ *socket }

// Terminal starts a shell, which lasts until it exits, ctx ends or Close is
// called. It needs a person's token.
func (c *Client) Terminal(ctx context.Context, id string, cols, rows int) (*Terminal, error) {
	s, err := c.dial(ctx, "terminal", id, schema.LinkRequest{Lane: schema.LaneControl}, fmt.Sprintf("&cols=%d&rows=%d", cols, rows))
	if err != nil {
		return nil, err
	}
	return &Terminal{s}, nil
}

// Write types into the terminal.
func (t *Terminal) Write(keys []byte) (int, error) {
	sent := 0
	for part := range slices.Chunk(keys, maxInputBytes) {
		if err := t.conn.Write(t.ctx, websocket.MessageBinary, part); err != nil {
			return sent, fmt.Errorf("type into terminal: %w", err)
		}
		sent += len(part)
	}
	return sent, nil
}

// Resize changes the terminal's size.
func (t *Terminal) Resize(cols, rows int) error {
	return t.send(schema.TerminalMessage{Type: schema.TerminalResize, Cols: cols, Rows: rows})
}

// Wait copies the terminal's output to screen, and gives the shell's exit code.
func (t *Terminal) Wait(screen io.Writer) (int, error) {
	defer t.stop()
	for {
		kind, data, err := t.conn.Read(t.ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Reason != "" {
			return 0, fmt.Errorf("the terminal closed: %s", closed.Reason)
		}
		if err != nil {
			return 0, fmt.Errorf("read terminal: %w", err)
		}
		if kind == websocket.MessageBinary {
			if _, err := screen.Write(data); err != nil {
				return 0, fmt.Errorf("write terminal output: %w", err)
			}
			continue
		}
		var message schema.TerminalMessage
		if err := json.Unmarshal(data, &message); err != nil {
			return 0, fmt.Errorf("read terminal: %w", err)
		}
		if message.Type == schema.TerminalRefused {
			if _, err := fmt.Fprintf(screen, "\r\nInput dropped: %q\r\n", message.Detail); err != nil {
				return 0, fmt.Errorf("write terminal output: %w", err)
			}
		}
		if message.Type == schema.TerminalExit && message.Code != nil {
			return *message.Code, nil
		}
	}
}
