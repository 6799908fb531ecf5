package pace

import (
	"errors"
	"log/slog"
	"net"
	"time"
)

const acceptPause = 100 * time.Millisecond

// Accept waits for a connection, and fails only once the listener is closed. It
// outlasts a lack of descriptors or memory, which passes.
func Accept[Conn any](accept func() (Conn, error)) (Conn, error) {
	for {
		conn, err := accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		slog.Warn("accept a connection", "error", err)
		time.Sleep(acceptPause)
	}
}
