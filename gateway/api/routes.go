package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/web"
)

// Route adds every route. Each needs a line in operations.go, and one in gateway/routes_test.go.
func (s *Server) Route(app *fiber.App) {
	web.Route(app)
	app.Get("/healthz", healthy)
	app.Get("/readyz", s.ready)
	app.Get("/openapi.json", s.serveOpenAPI)
	app.Get("/metrics", s.operator(serveMetrics))
	s.routeOperator(app)
	s.routeWorkspace(app)
	s.routeRigs(app)
	s.routeSnapshots(app)
	s.routeRecordings(app)
	s.routeProfiles(app)
	s.routePorts(app)
	s.routeDialects(app)
	s.routeGuardrails(app)
	s.routeTools(app)
	s.routeLanes(app)
}

func (s *Server) routeOperator(app *fiber.App) {
	app.Post("/v1/workspaces", s.operator(s.createWorkspace))
	app.Patch("/v1/workspaces/:id", s.lastingOperator(s.changeWorkspace, ofWorkspace))
	app.Delete("/v1/workspaces/:id", s.lastingOperator(s.deleteWorkspace, ofWorkspace))
	app.Get("/v1/workspaces/:id/limits", s.operator(s.getLimits))
	app.Patch("/v1/workspaces/:id/limits", s.operator(s.changeLimits))
	app.Get("/v1/hosts", s.operator(s.listHosts))
	app.Post("/v1/hosts/:id/drain", s.operator(s.drainHost))
	app.Delete("/v1/hosts/:id", s.lastingOperator(s.removeHost, ofFleet))
	app.Post("/v1/join-tokens", s.operator(s.createJoinToken))
	app.Get("/v1/join-tokens", s.operator(s.listJoinTokens))
	app.Delete("/v1/join-tokens/:id", s.lastingOperator(s.revokeJoinToken, ofFleet))
}

func (s *Server) routeWorkspace(app *fiber.App) {
	app.Get("/v1/me", s.member(me))
	app.Get("/v1/me/clipboard", s.member(s.getClipboardPermission))
	app.Patch("/v1/me/clipboard", s.member(s.changeClipboardPermission))
	app.Post("/v1/tokens", s.member(s.createToken))
	app.Get("/v1/tokens", s.member(s.listTokens))
	app.Delete("/v1/tokens/:id", s.lasting(s.revokeToken))
	app.Get("/v1/secrets", s.member(s.listSecrets))
	app.Post("/v1/secrets", s.lasting(s.putSecret))
	app.Patch("/v1/secrets/:name", s.lasting(s.changeSecret))
	app.Delete("/v1/secrets/:name", s.lasting(s.deleteSecret))
	app.Post("/v1/webhooks", s.member(s.createWebhook))
	app.Get("/v1/webhooks", s.member(s.listWebhooks))
	app.Delete("/v1/webhooks/:id", s.lasting(s.deleteWebhook))
	app.Get("/v1/webhooks/:id/deliveries", s.member(s.listDeliveries))
	app.Post("/v1/signins", s.member(s.createSignin))
	app.Post("/v1/sessions", s.createSession)
	app.Delete("/v1/sessions", s.lasting(s.endSession))
	app.Get("/v1/settings", s.member(getSettings))
	app.Patch("/v1/settings", s.lasting(s.changeSettings))
	app.Put("/v1/settings", s.lasting(s.changeSettings))
	app.Put("/v1/images/desktop", lingering(s.member(s.importDesktop)))
	app.Delete("/v1/images/desktop", s.member(s.resetDesktop))
	app.Get("/v1/images/ios-bridge", s.member(s.listBridges))
	app.Put("/v1/images/ios-bridge", s.member(s.installBridge))
}

func (s *Server) routeRigs(app *fiber.App) {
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
	app.Add(fiber.MethodGet, "/v1/rigs/:id/worktree/lfs", s.member(s.pullLFS))
	app.Post("/v1/rigs/:id/links", s.member(s.createLink))
	app.Post("/v1/rigs/:id/control", s.memberOrLink(schema.LaneControl, s.takeControl))
	app.Delete("/v1/rigs/:id/control", s.memberOrLink(schema.LaneControl, s.releaseControl))
	app.Options("/v1/rigs/:id/control", s.linked(schema.LaneControl, preflight))
	app.Add(fiber.MethodGet, "/v1/events", s.member(s.streamEvents)) // A HEAD would never drain the stream.
}

func (s *Server) routeLanes(app *fiber.App) {
	app.Get("/rig/terminal/:id", s.openTerminal)
	app.Get("/rig/stream/:id", s.openStream)
	app.Get("/rig/cdp/:id", s.openCDP)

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
