package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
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
