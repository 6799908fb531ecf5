package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/live"
)

const (
	defaultGrace = 2 * time.Second
	// noticeShare is the part of the grace in which only /readyz fails, so that
	// a load balancer looks elsewhere before the listener closes.
	noticeShare = 5
	// flushTime is how long requests get to say that they were cut short.
	flushTime = time.Second
)

// stop ends sockets, and then requests that outlast the grace.
func (s *Server) stop(server *fasthttp.Server, stopSockets, stopWork context.CancelCauseFunc) {
	grace := cmp.Or(s.ShutdownGrace, defaultGrace)
	defer time.AfterFunc(grace, func() { stopWork(live.ErrStopping) }).Stop()
	flush, cancel := context.WithTimeout(context.Background(), grace+flushTime)
	defer cancel()

	s.stopping.Store(true)
	time.Sleep(s.ShutdownGrace / noticeShare)
	stopSockets(live.ErrStopping)
	if errors.Is(server.ShutdownWithContext(flush), context.DeadlineExceeded) {
		slog.Warn("stopped with requests unfinished")
		return
	}
	s.attended.Wait()
}
