// Package x11 serves the agent's calls on a desktop, over one connection to its
// X server. It does nothing until the first such call.
package x11

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/wire"
)

type server struct {
	// serials numbers shots and cursors, across sessions.
	serials atomic.Uint64

	mu      sync.Mutex
	current *session
}

// Routes adds the desktop's calls to mux.
func Routes(mux wire.Mux) {
	s := new(server)
	handle(s, mux, guest.CaptureMethod, (*session).capture)
	handle(s, mux, guest.SettleMethod, (*session).settle)
	handle(s, mux, guest.AwaitChangeMethod, (*session).awaitChange)
	handle(s, mux, guest.ResizeMethod, (*session).resize)
	handle(s, mux, guest.PointerMethod, (*session).pointer)
	handle(s, mux, guest.InputMethod, (*session).input)
	handle(s, mux, guest.ReadSelectionMethod, (*session).readSelection)
	handle(s, mux, guest.OfferSelectionMethod, (*session).offerSelection)
}

func handle[Req, Res any](s *server, mux wire.Mux, method wire.Method[Req, Res], run func(*session, context.Context, Req, *wire.Stream) (Res, error)) {
	method.Handle(mux, func(ctx context.Context, request Req, stream *wire.Stream) (result Res, err error) {
		current, err := s.connect()
		if err != nil {
			return result, err
		}
		if result, err = run(current, ctx, request, stream); err != nil && current.sync() != nil {
			err = guest.ErrNoDisplay
		}
		return result, err
	})
}

func (s *server) connect() (_ *session, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || s.current.life.Err() != nil {
		s.current, err = openSession(&s.serials)
	}
	return s.current, err
}
