package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) createWebhook(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.WebhookRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	made, err := s.Webhooks.Create(s.work, caller, request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(made)
}

func (s *Server) listWebhooks(c *fiber.Ctx, caller auth.Caller) error {
	webhooks, err := s.Webhooks.List(s.work, caller)
	if err != nil {
		return err
	}
	return c.JSON(schema.WebhookList{Webhooks: webhooks})
}

func (s *Server) deleteWebhook(c *fiber.Ctx, caller auth.Caller) error {
	if err := s.Webhooks.Delete(s.work, caller, c.Params("id")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) listDeliveries(c *fiber.Ctx, caller auth.Caller) error {
	deliveries, err := s.Webhooks.Deliveries(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(deliveries)
}
