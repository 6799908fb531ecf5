package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
)

// lasting is member for a route that can take access away. It succeeds only once
// a failover of Redis would not give that back.
func (s *Server) lasting(handle func(*fiber.Ctx, auth.Caller) error) fiber.Handler {
	return s.member(func(c *fiber.Ctx, caller auth.Caller) error {
		if err := handle(c, caller); err != nil {
			return err
		}
		return s.Store.AwaitReplicas(s.work, caller.WorkspaceID)
	})
}

// lastingOperator is the same for the operator. owner names whose keys the route changes.
func (s *Server) lastingOperator(handle fiber.Handler, owner func(*fiber.Ctx) string) fiber.Handler {
	return s.operator(func(c *fiber.Ctx) error {
		if err := handle(c); err != nil {
			return err
		}
		return s.Store.AwaitReplicas(s.work, owner(c))
	})
}

func ofWorkspace(c *fiber.Ctx) string { return c.Params("id") }

func ofFleet(*fiber.Ctx) string { return store.Enrolment }
