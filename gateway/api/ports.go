package api

import (
	"strconv"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) routePorts(app *fiber.App) {
	app.Get("/v1/rigs/:id/ports", s.member(s.listPorts))
	app.Put("/v1/rigs/:id/ports/:port", s.onPort(s.setPort))
	app.Delete("/v1/rigs/:id/ports/:port", s.onPort(s.releasePort))
	app.Get("/v1/rigs/:id/ports/:port/socket", s.onPort(s.connectPort))
	app.Get("/v1/rigs/:id/previews", s.member(s.listPreviews))
	app.Delete("/v1/rigs/:id/previews/:preview", s.lasting(s.revokePreview))
}

// onPort is member for a route that names a port.
func (s *Server) onPort(handle func(*fiber.Ctx, auth.Caller, uint16) error) fiber.Handler {
	return s.member(func(c *fiber.Ctx, caller auth.Caller) error {
		port, err := strconv.ParseUint(c.Params("port"), 10, 16)
		if err != nil || port == 0 {
			return rig.FieldError("port", "must be a number from 1 to 65535")
		}
		return handle(c, caller, uint16(port))
	})
}

func (s *Server) listPorts(c *fiber.Ctx, caller auth.Caller) error {
	ports, err := s.Rigs.Ports(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	return c.JSON(schema.PortList{Ports: ports})
}

func (s *Server) setPort(c *fiber.Ctx, caller auth.Caller, port uint16) error {
	var change schema.PortChange
	if err := decodeBody(c, &change); err != nil {
		return err
	}
	changed, err := s.Rigs.SetPort(s.work, caller, c.Params("id"), port, change)
	if err != nil {
		return err
	}
	return c.JSON(changed)
}

func (s *Server) releasePort(c *fiber.Ctx, caller auth.Caller, port uint16) error {
	if err := s.Rigs.ReleasePort(s.work, caller, c.Params("id"), port); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}

// connectPort needs no check of Origin, since a page cannot give a socket a token.
func (s *Server) connectPort(c *fiber.Ctx, caller auth.Caller, port uint16) error {
	return s.Lanes.Forward(s.sockets, c.Context(), caller, c.Params("id"), port)
}
