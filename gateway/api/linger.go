package api

import (
	"io"
	"net"
	"time"

	"github.com/gofiber/fiber/v2"
)

const (
	lingerTimeout = 10 * time.Second
	// drainedBytes is a body that the server skips by itself, keeping the connection.
	drainedBytes = 64 << 10
	// chunkedLength is the ContentLength of a body that states none.
	chunkedLength = -1
)

// lingering keeps reading for a while after a refusal. Closing on a client that
// is still sending would reset the connection, and it would never learn why.
func lingering(handle fiber.Handler) fiber.Handler {
	return func(c *fiber.Ctx) error {
		err, request := handle(c), c.Context()
		length := request.Request.Header.ContentLength()
		conn, ok := request.Conn().(interface{ CloseWrite() error })
		if err == nil || !ok || length != chunkedLength && length <= drainedBytes {
			return err
		}
		// The server would skip the hijack after an answer that says Connection: close.
		request.HijackSetNoResponse(true)
		request.Hijack(func(rest net.Conn) {
			request.Response.SetConnectionClose()
			if rest.SetDeadline(time.Now().Add(lingerTimeout)) != nil {
				return
			}
			if _, err := request.Response.WriteTo(rest); err == nil && conn.CloseWrite() == nil {
				_, _ = io.Copy(io.Discard, rest)
			}
		})
		return err
	}
}
