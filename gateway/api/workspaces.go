package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
)

func (s *Server) createWorkspace(c *fiber.Ctx) error {
	var request schema.WorkspaceRequest
	attempt, err := s.decodeAttempt(c, "operator", &request)
	if err != nil {
		return err
	}
	created, err := s.Workspaces.Create(s.work, request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(created)
}

func (s *Server) changeWorkspace(c *fiber.Ctx) error {
	var change schema.WorkspaceChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	if err := s.Store.GrantContainers(s.work, c.Params("id"), change.AllowContainers); err != nil {
		return err
	}
	return c.JSON(change)
}

func (s *Server) deleteWorkspace(c *fiber.Ctx) error {
	if err := s.Workspaces.Delete(s.work, c.Params("id")); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

func (s *Server) listHosts(c *fiber.Ctx) error {
	hosts, err := s.Fleet.Hosts(s.work)
	if err != nil {
		return err
	}
	return c.JSON(schema.HostList{Hosts: hosts})
}

func getSettings(c *fiber.Ctx, caller auth.Caller) error {
	if err := caller.RequireAdmin("read the settings"); err != nil {
		return err
	}
	return c.JSON(caller.Settings)
}

func (s *Server) changeSettings(c *fiber.Ctx, caller auth.Caller) error {
	var change schema.SettingsChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	settings, err := s.Workspaces.ChangeSettings(s.work, caller, change, c.Method() == fiber.MethodPut)
	if err != nil {
		return err
	}
	return c.JSON(settings)
}
