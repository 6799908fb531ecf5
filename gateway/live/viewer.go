package live

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	messagesPerSecond = 1000
	messageBurst      = 2000
	// maxKeptBuffer is the largest read buffer that outlives its message.
	maxKeptBuffer = 4 << 10
)

// errLeft ends a viewer whose socket has closed, or whose rig has ended.
var errLeft = errors.New("the viewer left")

// dialect is how one route speaks to a viewer.
type dialect interface {
	// deliver is called from one goroutine, and hear from another. Hear must not keep data.
	deliver(d *delivery) error
	hear(ctx context.Context, kind websocket.MessageType, data []byte) error
}

// seat answers a request to watch.
func (l *Lanes) seat(ctx context.Context, request *fasthttp.RequestCtx, place *seat, speak func(*socket) dialect) error {
	switch {
	case place.row.Over():
		return place.row.Refusal()
	case l.rooms.full(place.ref):
		return errRoomFull
	}
	return l.upgrade(ctx, request, func(ctx context.Context, s *socket) error { return l.attend(ctx, s, place, speak(s)) })
}

// attend seats a socket in its rig's room, and serves it until either is done.
func (l *Lanes) attend(ctx context.Context, s *socket, place *seat, speak dialect) error {
	if err := l.join(ctx, place); err != nil {
		return err
	}
	defer l.rooms.leave(place)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.hurry(ctx)

	pass := place.pass
	tasks.Go(func() { stop(pass.watch(ctx)) })
	// On a slow line a ping waits behind frames, and any message shows that the peer lives.
	var heard atomic.Int64
	tasks.Go(func() {
		stop(s.keepAlive(ctx, func() bool { return time.Since(time.Unix(heard.Load(), 0)) < pongTimeout }))
	})
	tasks.Go(func() {
		stop(l.Rigs.Attend(ctx, pass.Caller, pass.rigID, pass.lane, func(row store.Rig) error {
			place.change(func() { place.learnLocked(row) })
			return nil
		}))
	})
	// The reader ends with the socket. It starts late, so that the state comes first.
	startReading := sync.OnceFunc(func() { go func() { stop(listen(ctx, s, speak, &heard)) }() })
	for ctx.Err() == nil {
		next := place.collect()
		if err := speak.deliver(&next); err != nil || next.ended() || next.failure != nil {
			stop(ending(err, &next))
		}
		startReading()
		select {
		case <-place.wake:
		case <-ctx.Done():
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, errLeft) {
		return err
	}
	return nil
}

func ending(writeErr error, last *delivery) error {
	if writeErr != nil || last.ended() {
		return errLeft
	}
	return last.failure
}

// listen passes on the peer's messages until it leaves, and keeps the Unix time
// of the last in heard.
func listen(ctx context.Context, s *socket, speak dialect, heard *atomic.Int64) error {
	limiter := rate.NewLimiter(messagesPerSecond, messageBurst)
	var buffer bytes.Buffer
	for {
		// Cancelling a read would drop the socket with no reason given.
		kind, reader, err := s.conn.Reader(context.Background())
		if err == nil {
			_, err = io.Copy(&buffer, reader)
		}
		now := time.Now()
		heard.Store(now.Unix())
		switch {
		case err != nil:
			return errLeft
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !limiter.AllowN(now, 1):
			return rig.Errorf(rig.RateLimited, "send at most %d messages a second", messagesPerSecond)
		}
		if err := speak.hear(ctx, kind, buffer.Bytes()); err != nil {
			return err
		}
		if buffer.Reset(); buffer.Cap() > maxKeptBuffer {
			buffer = bytes.Buffer{}
		}
	}
}
