package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
)

func me(c *fiber.Ctx, caller auth.Caller) error { return c.JSON(caller.Token.Token) }

func (s *Server) createToken(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.TokenRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	token, err := s.Workspaces.CreateToken(s.work, caller, request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(token)
}

func (s *Server) listTokens(c *fiber.Ctx, caller auth.Caller) error {
	var asked pageQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	tokens, next, err := s.Workspaces.Tokens(s.work, caller, asked.page())
	if err != nil {
		return err
	}
	return c.JSON(schema.TokenList{Tokens: tokens, Next: cursor(next)})
}

type revokeQuery struct {
	// KeepMade spares the tokens that it made.
	KeepMade bool `json:"keep_made"`
}

func (s *Server) revokeToken(c *fiber.Ctx, caller auth.Caller) error {
	var asked revokeQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	if err := s.Workspaces.RevokeToken(s.work, caller, c.Params("id"), asked.KeepMade); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
