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
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/preview"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/gateway/web"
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
	Webhooks   *webhook.Service
	// ShutdownGrace bounds a stop. Zero means a short one with no notice.
	ShutdownGrace time.Duration
	// PublicURL has no Host if clients' own Host header should stand in.
	PublicURL url.URL

	loopback bool
	stopping atomic.Bool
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

// Route adds every route. Each needs an entry in the table of gateway/routes_test.go.
func (s *Server) Route(app *fiber.App) {
	web.Route(app)
	app.Get("/healthz", healthy)
	app.Get("/readyz", s.ready)
	app.Get("/metrics", s.operator(serveMetrics))

	app.Post("/v1/workspaces", s.operator(s.createWorkspace))
	app.Patch("/v1/workspaces/:id", s.operator(s.changeWorkspace))
	app.Delete("/v1/workspaces/:id", s.operator(s.deleteWorkspace))
	app.Get("/v1/workspaces/:id/limits", s.operator(s.getLimits))
	app.Patch("/v1/workspaces/:id/limits", s.operator(s.changeLimits))
	app.Get("/v1/hosts", s.operator(s.listHosts))
	app.Post("/v1/hosts/:id/drain", s.operator(s.drainHost))
	app.Delete("/v1/hosts/:id", s.operator(s.removeHost))
	app.Post("/v1/join-tokens", s.operator(s.createJoinToken))
	app.Get("/v1/join-tokens", s.operator(s.listJoinTokens))
	app.Delete("/v1/join-tokens/:id", s.operator(s.revokeJoinToken))

	app.Get("/v1/me", s.member(me))
	app.Get("/v1/me/clipboard", s.member(s.getClipboardPermission))
	app.Patch("/v1/me/clipboard", s.member(s.changeClipboardPermission))
	app.Post("/v1/tokens", s.member(s.createToken))
	app.Get("/v1/tokens", s.member(s.listTokens))
	app.Delete("/v1/tokens/:id", s.member(s.revokeToken))
	app.Get("/v1/secrets", s.member(s.listSecrets))
	app.Post("/v1/secrets", s.member(s.putSecret))
	app.Patch("/v1/secrets/:name", s.member(s.changeSecret))
	app.Delete("/v1/secrets/:name", s.member(s.deleteSecret))
	app.Post("/v1/webhooks", s.member(s.createWebhook))
	app.Get("/v1/webhooks", s.member(s.listWebhooks))
	app.Delete("/v1/webhooks/:id", s.member(s.deleteWebhook))
	app.Get("/v1/webhooks/:id/deliveries", s.member(s.listDeliveries))
	app.Post("/v1/signins", s.member(s.createSignin))
	app.Post("/v1/sessions", s.createSession)
	app.Delete("/v1/sessions", s.member(s.endSession))
	app.Get("/v1/settings", s.member(getSettings))
	app.Patch("/v1/settings", s.member(s.changeSettings))
	app.Put("/v1/settings", s.member(s.changeSettings))
	app.Put("/v1/images/desktop", lingering(s.member(s.importDesktop)))
	app.Delete("/v1/images/desktop", s.member(s.resetDesktop))

	app.Post("/v1/rigs", s.member(s.openRig))
	app.Get("/v1/rigs", s.member(s.listRigs))
	app.Get("/v1/rigs/:id", s.member(s.getRig))
	app.Delete("/v1/rigs/:id", s.member(s.closeRig))
	app.Delete("/v1/conversations/:id", s.member(s.endConversation))
	app.Post("/v1/rigs/:id/actions", s.act)
	app.Get("/v1/rigs/:id/actions/:seq", s.member(s.getResult))
	app.Get("/v1/rigs/:id/log", s.member(s.getLog))
	app.Get("/v1/rigs/:id/egress", s.member(s.getEgress))
	app.Put("/v1/rigs/:id/egress", s.member(s.putEgress))
	app.Put("/v1/rigs/:id/worktree", lingering(s.member(s.pushWorktree)))
	app.Add(fiber.MethodGet, "/v1/rigs/:id/worktree/listing", s.member(s.listWorktree))
	app.Add(fiber.MethodGet, "/v1/rigs/:id/worktree/bundle", s.member(s.pullWorktree))
	app.Post("/v1/rigs/:id/links", s.member(s.createLink))
	s.routePorts(app)
	app.Post("/v1/rigs/:id/control", s.memberOrLink(schema.LaneControl, s.takeControl))
	app.Delete("/v1/rigs/:id/control", s.memberOrLink(schema.LaneControl, s.releaseControl))
	app.Options("/v1/rigs/:id/control", s.linked(schema.LaneControl, preflight))
	app.Add(fiber.MethodGet, "/v1/events", s.member(s.streamEvents)) // A HEAD would never drain the stream.

	app.Get("/rig/terminal/:id", s.openTerminal)
	app.Get("/rig/stream/:id", s.openStream)

	app.Get("/rig/clipboard/:id", s.linked(schema.LaneFiles, s.readClipboard))
	app.Post("/rig/clipboard/:id", lingering(s.linked(schema.LaneFiles, s.writeClipboard)))
	app.Get("/rig/clipboard/:id/permission", s.linked(schema.LaneFiles, s.getClipboardPermission))
	app.Patch("/rig/clipboard/:id/permission", s.linked(schema.LaneFiles, s.changeClipboardPermission))
	app.Add(fiber.MethodGet, "/rig/files/:id", s.linked(schema.LaneFiles, s.getFiles))
	app.Post("/rig/files/:id", lingering(s.linked(schema.LaneFiles, s.dropFiles)))
	for _, route := range []string{"/rig/clipboard/:id", "/rig/clipboard/:id/permission", "/rig/files/:id"} {
		app.Options(route, s.linked(schema.LaneFiles, preflight))
	}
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
	return c.Next()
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
