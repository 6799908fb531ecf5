// Package api is the gateway's HTTP front. It reads requests and writes
// answers; what they mean is decided in the packages that it calls.
package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/hold"
	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/preview"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/tools"
	"github.com/rigs/rigs/gateway/webhook"
	"github.com/rigs/rigs/gateway/workspace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	maxHeaderBytes = 16 << 10
	headerTimeout  = 10 * time.Second
	// idleTimeout outlasts a load balancer's own, which must allow an hour's wait.
	// Otherwise it would send requests on connections that we are closing.
	idleTimeout = 70 * time.Minute
	// transferTimeout bounds reading a body and writing an answer, but not the
	// action between them.
	transferTimeout = 5 * time.Minute
)

// Server serves the public API. Set its exported fields, then call Serve once.
type Server struct {
	Store      *store.Store
	Auth       *auth.Authenticator
	Fleet      *fleet.Fleet
	Rigs       *rigs.Service
	Workspaces *workspace.Service
	Lanes      *live.Lanes
	Previews   *preview.Server
	Tools      *tools.Service
	Webhooks   *webhook.Service
	// ShutdownGrace bounds a stop. Zero means a short one with no notice.
	ShutdownGrace time.Duration
	// PublicURL has no Host if clients' own Host header should stand in.
	PublicURL url.URL

	loopback bool
	rooms    hold.Rooms
	stopping atomic.Bool
	// attended are the requests that go on after their 202.
	attended sync.WaitGroup
	// Fiber gives a request no context that ends. The work of all requests ends
	// with work, and all sockets with sockets.
	work, sockets context.Context
}

// Serve answers requests until ctx ends, and closes listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	work, stopWork := context.WithCancelCause(context.WithoutCancel(ctx))
	sockets, stopSockets := context.WithCancelCause(work)
	address, _ := listener.Addr().(*net.TCPAddr)
	s.work, s.sockets, s.loopback = work, sockets, address != nil && address.IP.IsLoopback()

	server := s.httpServer()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case err = <-served:
		err = fmt.Errorf("serve HTTP: %w", errors.Join(err, net.ErrClosed))
	case <-ctx.Done():
	}

	defer stopWork(live.ErrStopping)
	s.stop(server, stopSockets, stopWork)
	_ = listener.Close() // Shutdown misses a listener that Serve had not yet taken.
	s.Lanes.Wait()
	return err
}

func (s *Server) httpServer() *fasthttp.Server {
	app := fiber.New(fiber.Config{
		Immutable:                    true,
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		ReadBufferSize:               maxHeaderBytes,
		ReadTimeout:                  headerTimeout,
		WriteTimeout:                 transferTimeout,
		IdleTimeout:                  idleTimeout,
		JSONEncoder:                  marshal,
		ErrorHandler: func(c *fiber.Ctx, err error) error {
			writeProblem(c.Context(), err)
			return nil
		},
	})
	app.Use(observe, s.guard)
	s.Route(app)
	server, routed := app.Server(), app.Handler()
	server.CloseOnShutdown = true
	server.Handler = func(request *fasthttp.RequestCtx) {
		// Fiber answers a method that it does not know in plain text.
		if slices.Contains(fiber.DefaultMethods, string(request.Method())) {
			routed(request)
		} else {
			writeProblem(request, fiber.ErrMethodNotAllowed)
		}
	}
	server.Handler = s.besidePreviews(server.Handler)
	return server
}

// guard is what every route shares.
func (s *Server) guard(c *fiber.Ctx) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	c.Set(fiber.HeaderCacheControl, "no-store")
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	if s.loopback && !s.ownHost(host(c)) {
		return rig.Errorf(rig.Forbidden, "the Host header does not name this gateway; use localhost, or start it with --public-url")
	}
	if err := c.Next(); err != nil {
		return err
	}
	return holdReading(c)
}

func healthy(c *fiber.Ctx) error { return c.JSON(fiber.Map{"status": "ok"}) }

func (s *Server) ready(c *fiber.Ctx) error {
	if s.stopping.Load() {
		return live.ErrStopping
	}
	if err := s.Store.Ping(s.work); err != nil {
		return err
	}
	return healthy(c)
}
