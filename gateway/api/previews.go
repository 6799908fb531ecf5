package api

import (
	"bytes"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) createPreview(c *fiber.Ctx, caller auth.Caller, request schema.LinkRequest, attempt auth.Attempt) error {
	if err := s.Previews.Check(); err != nil {
		return err
	}
	preview, err := s.Rigs.CreatePreview(s.work, caller, c.Params("id"), request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(s.Previews.Link(s.publicURL(c), preview))
}

func (s *Server) listPreviews(c *fiber.Ctx, caller auth.Caller) error {
	previews, err := s.Rigs.Previews(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	list := make([]schema.Preview, len(previews))
	for i, p := range previews {
		list[i] = schema.Preview{ID: p.ID, Port: p.Port, By: p.Principal, CreatedAt: p.CreatedAt, ExpiresAt: p.ExpiresAt()}
		if p.Actor == caller.Actor() {
			list[i].URL = s.Previews.Link(s.publicURL(c), p).URL
		}
	}
	return c.JSON(schema.PreviewList{Previews: list})
}

func (s *Server) revokePreview(c *fiber.Ctx, caller auth.Caller) error {
	if err := s.Rigs.RevokePreview(s.work, caller, c.Params("id"), c.Params("preview")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

// besidePreviews keeps requests for a preview's origin away from routes.
func (s *Server) besidePreviews(routes fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(request *fasthttp.RequestCtx) {
		id, ok := s.Previews.Claims(string(request.Host()))
		if !ok {
			routes(request)
			return
		}
		err := s.Previews.Serve(s.sockets, id, request)
		if err == nil {
			return
		}
		request.Response.Header.Set(fiber.HeaderCacheControl, "no-store")
		request.Response.Header.Set(fiber.HeaderXContentTypeOptions, "nosniff")
		if writeProblem(request, err); bytes.Contains(request.Request.Header.Peek(fiber.HeaderAccept), []byte("text/html")) {
			failure, _ := classify(err)
			request.SetContentType(fiber.MIMETextPlainCharsetUTF8)
			request.SetBodyString("Rigs: " + failure.Detail + ".\n")
		}
	}
}
