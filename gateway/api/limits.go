package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) getLimits(c *fiber.Ctx) error {
	limits, err := s.Store.Limits(s.work, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(limits)
}

func (s *Server) changeLimits(c *fiber.Ctx) error {
	var change schema.LimitsChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	if err := s.Store.ChangeLimits(s.work, c.Params("id"), change); err != nil {
		return err
	}
	return s.getLimits(c)
}
