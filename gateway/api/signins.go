package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) createSignin(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.SigninRequest
	if err := decodeBody(c, &request); err != nil {
		return err
	}
	signin, err := s.Workspaces.CreateSignin(s.work, caller, request, s.publicURL(c))
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(signin)
}

func (s *Server) createSession(c *fiber.Ctx) error {
	var request schema.SessionRequest
	if err := decodeBody(c, &request); err != nil {
		return err
	}
	token, err := s.Workspaces.CreateSession(s.work, request)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(token)
}

func (s *Server) endSession(c *fiber.Ctx, caller auth.Caller) error {
	if err := s.Workspaces.EndSession(s.work, caller); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
