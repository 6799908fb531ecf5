package api

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const heartbeatInterval = time.Second

// stream answers one action as lines of JSON.
func (s *Server) stream(c *fiber.Ctx, plan *rigs.Plan) error {
	step, _, err := plan.Admit(s.work, 0)
	if err != nil {
		return err
	}
	conn, work := c.Context().Conn(), held(c)
	c.Response().Header.SetContentType(schema.NDJSON)
	c.Set("X-Accel-Buffering", "no")
	c.Response().ImmediateHeaderFlush = true
	c.Response().SetBodyStreamWriter(func(w *bufio.Writer) {
		out := &lineWriter{w: w, conn: conn, partial: map[wire.Channel][]byte{}}
		var beating sync.WaitGroup
		ctx, cancel := context.WithCancel(work)
		beating.Go(func() {
			defer cancel()
			out.beat(ctx)
		})
		result, err := step.Run(ctx, out.output)
		cancel()
		beating.Wait()
		out.finish(result, err)
	})
	return nil
}

type lineWriter struct {
	conn net.Conn
	// partial holds the start of a character that a frame cut short.
	partial map[wire.Channel][]byte

	mu sync.Mutex // guards w
	w  *bufio.Writer
}

func (l *lineWriter) line(parts ...[]byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The server's write timeout would otherwise span the whole stream.
	if err := l.conn.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	for _, part := range append(parts, []byte("\n")) {
		if _, err := l.w.Write(part); err != nil {
			return err
		}
	}
	return l.w.Flush()
}

// beat returns when ctx ends or the client has left, which only a write shows.
func (l *lineWriter) beat(ctx context.Context) {
	for pace.Sleep(ctx, heartbeatInterval) == nil {
		if l.line() != nil {
			return
		}
	}
}

func (l *lineWriter) output(channel wire.Channel, data []byte) error {
	if start := l.partial[channel]; len(start) > 0 {
		data = append(start, data...)
	}
	whole := rig.WholeRunes(data)
	l.partial[channel] = data[whole:]
	return l.emit(channel, data[:whole])
}

func (l *lineWriter) emit(channel wire.Channel, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	line := schema.StreamLine{Stream: "stdout"}
	if channel == wire.Stderr {
		line.Stream = "stderr"
	}
	line.Text, line.Base64 = rig.TextOrBytes(data)
	return l.encode(line)
}

func (l *lineWriter) encode(line schema.StreamLine) error {
	data, err := marshal(line)
	if err != nil {
		return err
	}
	return l.line(data)
}

// finish ignores write errors, since there is nobody left to tell.
func (l *lineWriter) finish(result []byte, failure error) {
	for channel, rest := range l.partial {
		_ = l.emit(channel, rest)
	}
	if failure != nil {
		_ = l.encode(schema.StreamLine{Error: rig.AsError(failure, rig.ActionFailed)})
	} else {
		_ = l.line([]byte(`{"result":`), result, []byte(`}`))
	}
}
