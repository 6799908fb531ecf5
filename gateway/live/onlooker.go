package live

import (
	"context"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
)

// onlooker is the dialect of /rig/terminal/{id} for a watch link: the feed alone.
type onlooker struct {
	*socket
	pass *Pass
}

func (o onlooker) deliver(d *delivery) error { return o.send(websocket.MessageBinary, d.feed) }

func (o onlooker) hear(ctx context.Context, kind websocket.MessageType, data []byte) error {
	if kind == websocket.MessageText {
		// The feed has no size to change.
		_, err := hearTerminal(ctx, o.pass, data)
		return err
	}
	return o.sendJSON(schema.TerminalMessage{Type: schema.TerminalRefused, Detail: errWatchOnly.Detail})
}
