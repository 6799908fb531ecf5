package api

import (
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) drainHost(c *fiber.Ctx) error {
	var request schema.DrainRequest
	if err := decodeBody(c, &request); err != nil {
		return err
	}
	host, err := s.Fleet.Drain(s.work, c.Params("id"), time.Duration(request.TimeoutS)*time.Second)
	if err != nil {
		return err
	}
	return c.JSON(host)
}

func (s *Server) removeHost(c *fiber.Ctx) error {
	if err := s.Fleet.Remove(s.work, c.Params("id")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) createJoinToken(c *fiber.Ctx) error {
	var request schema.JoinTokenRequest
	attempt, err := s.decodeAttempt(c, "operator", &request)
	if err != nil {
		return err
	}
	token, err := s.Fleet.CreateJoinToken(s.work, s.Auth.Keys, request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(token)
}

func (s *Server) listJoinTokens(c *fiber.Ctx) error {
	tokens, err := s.Store.JoinTokens(s.work)
	if err != nil {
		return err
	}
	return c.JSON(schema.JoinTokenList{Tokens: tokens})
}

func (s *Server) revokeJoinToken(c *fiber.Ctx) error {
	if err := s.Fleet.RevokeJoinToken(s.work, c.Params("id")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
