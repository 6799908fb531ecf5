package api

import (
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) createLink(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.LinkRequest
	if err := decodeBody(c, &request); err != nil {
		return err
	}
	row, err := s.Rigs.Get(s.work, caller, c.Params("id"))
	if err != nil {
		return err
	}
	if row.Over() {
		return row.Refusal()
	}
	signed, err := s.Auth.SignLink(caller, row.ID, request)
	if err != nil {
		return err
	}
	target, route := s.publicURL(c), "files"
	if request.Lane != schema.LaneFiles {
		target.Scheme, route = strings.Replace(target.Scheme, "http", "ws", 1), "stream"
		if row.Model().Kind == rig.Terminal {
			route = "terminal"
		}
	}
	target.RawQuery = signed.Query
	signed.URL = target.JoinPath("rig", route, row.ID).String()
	return c.Status(fiber.StatusCreated).JSON(signed)
}

func (s *Server) openTerminal(c *fiber.Ctx) error {
	values, err := query(c)
	if err != nil {
		return err
	}
	caller, lane, err := s.Auth.VerifyLink(s.work, c.Params("id"), values)
	if err != nil {
		return err
	}
	if err := s.checkOrigin(c, caller); err != nil {
		return err
	}
	var size live.TerminalSize
	if err := decodeValues(auth.Unsigned(values), &size); err != nil {
		return err
	}
	return s.Lanes.Terminal(s.sockets, c.Context(), caller, lane, c.Params("id"), size)
}
