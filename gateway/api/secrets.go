package api

import (
	"cmp"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) listSecrets(c *fiber.Ctx, caller auth.Caller) error {
	secrets, err := s.Fleet.Vault.List(s.work, caller)
	if err != nil {
		return err
	}
	return c.JSON(schema.SecretList{Secrets: secrets})
}

func (s *Server) putSecret(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.SecretRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	secret, created, err := s.Fleet.Vault.Put(s.work, caller, request, attempt)
	if err != nil {
		return err
	}
	if created {
		c.Status(fiber.StatusCreated)
	}
	return s.answerOnceSpread(c, caller, secret)
}

func (s *Server) changeSecret(c *fiber.Ctx, caller auth.Caller) error {
	var change schema.SecretChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	secret, err := s.Fleet.Vault.Change(s.work, caller, c.Params("name"), change)
	if err != nil {
		return err
	}
	return s.answerOnceSpread(c, caller, secret)
}

func (s *Server) answerOnceSpread(c *fiber.Ctx, caller auth.Caller, secret schema.Secret) error {
	if err := s.Rigs.SpreadSecret(s.work, caller.WorkspaceID, secret.Name); err != nil {
		return err
	}
	return c.JSON(secret)
}

func (s *Server) deleteSecret(c *fiber.Ctx, caller auth.Caller) error {
	err := s.Fleet.Vault.Delete(s.work, caller, c.Params("name"))
	// A retry must not hear that the secret is gone while some rig still has it.
	if err == nil || rig.HasCode(err, rig.NotFound) {
		err = cmp.Or(s.Rigs.SpreadSecret(s.work, caller.WorkspaceID, c.Params("name")), err)
	}
	if err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
