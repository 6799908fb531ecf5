package api

import (
	"context"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/hold"
)

type holdKey struct{}

// enter counts the request's large body and answers against its workspace. The
// server closes a request's locals once it has written the answer or lost the client.
func (s *Server) enter(c *fiber.Ctx, caller auth.Caller) {
	c.Locals(holdKey{}, s.rooms.Enter(s.work, caller.WorkspaceID))
}

// held gives the context under which a request runs its actions. Only one that has entered has any.
func held(c *fiber.Ctx) context.Context {
	if h, ok := c.Locals(holdKey{}).(*hold.Hold); ok {
		return h
	}
	return context.Background()
}

// holdReading counts the answer to a GET. Those of actions are counted as they arrive.
func holdReading(c *fiber.Ctx) error {
	if answer := c.Response(); c.Method() == fiber.MethodGet && !answer.IsBodyStream() && !hold.Take(held(c), len(answer.Body())) {
		answer.ResetBody()
		return hold.ErrFull
	}
	return nil
}
