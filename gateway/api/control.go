package api

import (
	"slices"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// preflightLifeS is how long a browser may keep a preflight's answer.
const preflightLifeS = "60"

// memberOrLink makes a route for a token, or for the query of a link to lane.
func (s *Server) memberOrLink(lane schema.Lane, handle func(*fiber.Ctx, auth.Caller) error) fiber.Handler {
	byToken, byLink := s.member(handle), s.linked(lane, handle)
	return func(c *fiber.Ctx) error {
		if c.Request().URI().QueryArgs().Has("signature") {
			return byLink(c)
		}
		return byToken(c)
	}
}

// linked makes a route for the query of a link to lane. Pages of the
// workspace's embed_origins may read its answers, and no others.
func (s *Server) linked(lane schema.Lane, handle func(*fiber.Ctx, auth.Caller) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		values, err := query(c)
		if err != nil {
			return err
		}
		caller, granted, err := s.Auth.VerifyLink(s.work, c.Params("id"), values)
		if err != nil {
			return err
		}
		if err := s.checkOrigin(c, caller); err != nil {
			return err
		}
		s.enter(c, caller)
		c.Vary(fiber.HeaderOrigin)
		if origin := c.Get(fiber.HeaderOrigin); slices.Contains(caller.Settings.EmbedOrigins, origin) {
			c.Set(fiber.HeaderAccessControlAllowOrigin, origin)
		}
		// A preflight passes, so that the page can read the refusal that follows.
		if granted != lane && c.Method() != fiber.MethodOptions {
			return rig.Errorf(rig.Forbidden, "this needs a %s link, and that is a %s link", lane, granted)
		}
		return handle(c, caller)
	}
}

func preflight(c *fiber.Ctx, _ auth.Caller) error {
	c.Set(fiber.HeaderAccessControlAllowMethods, "POST, PATCH, DELETE")
	c.Set(fiber.HeaderAccessControlAllowHeaders, fiber.HeaderContentType+", "+headerIdempotencyKey)
	c.Set(fiber.HeaderAccessControlMaxAge, preflightLifeS)
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) takeControl(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.TakeRequest
	if err := decodeBody(c, &request); err != nil {
		return err
	}
	row, err := s.Rigs.TakeControl(s.work, caller, c.Params("id"), request)
	if err != nil {
		return err
	}
	return c.JSON(row.Rig)
}

func (s *Server) releaseControl(c *fiber.Ctx, caller auth.Caller) error {
	row, err := s.Rigs.ReleaseControl(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(row.Rig)
}
