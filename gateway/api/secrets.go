package api

import (
	"cmp"
	"log/slog"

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
	logSecret("a secret was stored", caller, secret.Name, "hosts", secret.Hosts, "spaces", secret.Spaces, "tokens", secret.Tokens)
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
	logSecret("a secret was changed", caller, secret.Name, "new_value", change.Value != nil, "spaces", secret.Spaces, "tokens", secret.Tokens)
	return s.answerOnceSpread(c, caller, secret)
}

// logSecret is the trace of a change, even one that reaches no rig.
func logSecret(message string, caller auth.Caller, name string, details ...any) {
	slog.With("workspace", caller.WorkspaceID, "secret", name, "by", caller.Principal(), "token", caller.ID).Info(message, details...)
}

func (s *Server) answerOnceSpread(c *fiber.Ctx, caller auth.Caller, secret schema.Secret) error {
	if err := s.Rigs.SpreadSecret(s.work, caller, "change_secret", secret.Name); err != nil {
		return err
	}
	return c.JSON(secret)
}

func (s *Server) deleteSecret(c *fiber.Ctx, caller auth.Caller) error {
	err := s.Fleet.Vault.Delete(s.work, caller, c.Params("name"))
	if err == nil {
		logSecret("a secret was deleted", caller, c.Params("name"))
	}
	// A retry must not hear that the secret is gone while some rig still has it.
	if err == nil || rig.HasCode(err, rig.NotFound) {
		err = cmp.Or(s.Rigs.SpreadSecret(s.work, caller, "delete_secret", c.Params("name")), err)
	}
	if err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
