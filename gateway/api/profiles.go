package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/openapi"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/rig"
)

var errPeopleOnly = rig.Errorf(rig.Forbidden, "only a person can import or export a profile")

func (s *Server) routeProfiles(app *fiber.App) {
	app.Post("/v1/rigs/:id/profiles", s.member(s.saveProfile))
	app.Post("/v1/profiles", lingering(s.member(s.importProfile)))
	app.Get("/v1/profiles", s.member(s.listProfiles))
	app.Get("/v1/profiles/:id", s.member(named(s.getProfile)))
	app.Get("/v1/profiles/:id/state", s.member(named(s.exportProfile)))
	app.Delete("/v1/profiles/:id", s.lasting(named(s.deleteProfile)))
}

func profileOperations() []openapi.Operation {
	state := foreign("Playwright's storageState.")
	return []openapi.Operation{
		{Route: "POST /v1/rigs/:id/profiles", ID: "saveProfile", Summary: "Save a browser's cookies and storage", Keyed: true, Body: schema.ProfileRequest{}, Answers: openapi.Created(schema.Profile{})},
		{Route: "POST /v1/profiles", ID: "importProfile", Summary: "Import a profile, as a person", Keyed: true, Query: schema.ProfileRequest{}, Body: state, Answers: openapi.Created(schema.Profile{})},
		{Route: "GET /v1/profiles", ID: "listProfiles", Summary: "List profiles, last saved first", Answers: openapi.OK(schema.ProfileList{})},
		{Route: "GET /v1/profiles/:id", ID: "getProfile", Summary: "Get a profile by its id or name", Answers: openapi.OK(schema.Profile{})},
		{Route: "GET /v1/profiles/:id/state", ID: "exportProfile", Summary: "Export a profile, as a person", Answers: openapi.OK(state)},
		{Route: "DELETE /v1/profiles/:id", ID: "deleteProfile", Summary: "Delete a profile by its id or name", Answers: noContent},
	}
}

// named gives a handler the path's id or name.
func named(handle func(*fiber.Ctx, auth.Caller, string) error) func(*fiber.Ctx, auth.Caller) error {
	return func(c *fiber.Ctx, caller auth.Caller) error {
		reference, err := snapshotParam(c)
		if err != nil {
			return err
		}
		return handle(c, caller, reference)
	}
}

func (s *Server) saveProfile(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.ProfileRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	record, err := s.Rigs.SaveProfile(s.work, caller, c.Params("id"), request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(record.Profile)
}

func (s *Server) importProfile(c *fiber.Ctx, caller auth.Caller) error {
	if caller.Kind == schema.Agent {
		return errPeopleOnly
	}
	var request schema.ProfileRequest
	if err := decodeQuery(c, &request); err != nil {
		return err
	}
	state, attempt, err := s.readAttempt(c, caller.ID, profile.MaxFileBytes)
	if err != nil {
		return err
	}
	record, err := s.Rigs.ImportProfile(s.work, caller, request, state, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(record.Profile)
}

func (s *Server) listProfiles(c *fiber.Ctx, caller auth.Caller) error {
	list, err := s.Rigs.Profiles(s.work, caller)
	if err != nil {
		return err
	}
	return c.JSON(list)
}

func (s *Server) getProfile(c *fiber.Ctx, caller auth.Caller, reference string) error {
	record, err := s.Rigs.Profile(s.work, caller, reference)
	if err != nil {
		return err
	}
	return c.JSON(record.Profile)
}

func (s *Server) exportProfile(c *fiber.Ctx, caller auth.Caller, reference string) error {
	if caller.Kind == schema.Agent {
		return errPeopleOnly
	}
	state, err := s.Rigs.ExportProfile(s.work, caller, reference)
	if err != nil {
		return err
	}
	c.Set(fiber.HeaderCacheControl, "no-store")
	return c.Type("json").Send(state)
}

func (s *Server) deleteProfile(c *fiber.Ctx, caller auth.Caller, reference string) error {
	if err := s.Rigs.DeleteProfile(s.work, caller, reference); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
