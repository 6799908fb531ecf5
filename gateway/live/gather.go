package live

import (
	"bufio"
	"net"
)

// headBytes is a length that no WebSocket frame from a server has: one with a
// short header has at most 127 bytes, and any other at least 130. So a buffer
// of this size that is flushed full holds the start of a frame, and the next
// write is the rest.
const headBytes = 128

// gatherer sends a frame's start and its rest in one system call. A plain
// buffer takes two, or else a copy of the frame for each viewer.
type gatherer struct {
	conn net.Conn
	head []byte
}

// newFrameWriter gives a writer for whole WebSocket frames, each followed by a Flush.
func newFrameWriter(conn net.Conn) *bufio.Writer {
	return bufio.NewWriterSize(&gatherer{conn: conn}, headBytes)
}

func (g *gatherer) Write(data []byte) (int, error) {
	switch {
	case len(g.head) > 0:
		parts := net.Buffers{g.head, data}
		g.head = g.head[:0]
		written, err := parts.WriteTo(g.conn)
		return max(0, int(written)-headBytes), err
	case len(data) == headBytes:
		g.head = append(g.head, data...)
		return headBytes, nil
	}
	return g.conn.Write(data)
}
