package api

import (
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) routeSnapshots(app *fiber.App) {
	app.Post("/v1/rigs/:id/fork", s.member(s.forkRig))
	app.Get("/v1/rigs/:id/family", s.member(s.getFamily))
	app.Post("/v1/rigs/:id/snapshots", s.member(s.takeSnapshot))
	app.Get("/v1/snapshots", s.member(s.listSnapshots))
	app.Get("/v1/snapshots/:id", s.member(s.getSnapshot))
	app.Delete("/v1/snapshots/:id", s.lasting(s.deleteSnapshot))
}

func (s *Server) forkRig(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.ForkRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	children, err := s.Rigs.Fork(s.work, caller, c.Params("id"), request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(rigList(children, 0))
}

func (s *Server) getFamily(c *fiber.Ctx, caller auth.Caller) error {
	var asked pageQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	rows, next, err := s.Rigs.Family(s.work, caller, c.Params("id"), asked.page())
	if err != nil {
		return err
	}
	return c.JSON(rigList(rows, next))
}

func (s *Server) takeSnapshot(c *fiber.Ctx, caller auth.Caller) error {
	var request schema.SnapshotRequest
	attempt, err := s.decodeAttempt(c, caller.ID, &request)
	if err != nil {
		return err
	}
	record, err := s.Rigs.TakeSnapshot(s.work, caller, c.Params("id"), request, attempt)
	if err != nil {
		return err
	}
	return c.Status(fiber.StatusCreated).JSON(record.Snapshot)
}

func (s *Server) listSnapshots(c *fiber.Ctx, caller auth.Caller) error {
	var asked pageQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	records, next, err := s.Rigs.Snapshots(s.work, caller, asked.page())
	if err != nil {
		return err
	}
	list := schema.SnapshotList{Next: cursor(next)}
	for _, record := range records {
		list.Snapshots = append(list.Snapshots, record.Snapshot)
	}
	return c.JSON(list)
}

// snapshotParam gives the path's id or name.
func snapshotParam(c *fiber.Ctx) (string, error) {
	reference, err := url.PathUnescape(c.Params("id"))
	if err != nil {
		return "", rig.FieldError("id", "must be percent-encoded")
	}
	return reference, nil
}

func (s *Server) getSnapshot(c *fiber.Ctx, caller auth.Caller) error {
	reference, err := snapshotParam(c)
	if err != nil {
		return err
	}
	record, err := s.Rigs.Snapshot(s.work, caller, reference)
	if err != nil {
		return err
	}
	return c.JSON(record.Snapshot)
}

func (s *Server) deleteSnapshot(c *fiber.Ctx, caller auth.Caller) error {
	reference, err := snapshotParam(c)
	if err != nil {
		return err
	}
	if err := s.Rigs.DeleteSnapshot(s.work, caller, reference); err != nil {
		return err
	}
	return c.SendStatus(fiber.StatusNoContent)
}
