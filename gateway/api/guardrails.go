package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/workspace"
	"github.com/rigs/rigs/shim/rig"
)

func (s *Server) routeGuardrails(app *fiber.App) {
	app.Get("/v1/guardrails", s.member(getGuardrails))
	app.Put("/v1/guardrails", s.lasting(s.putGuardrails))
	app.Get("/v1/approvals", s.member(s.listApprovals))
	app.Get("/v1/approvals/:id", s.member(s.getApproval))
	app.Post("/v1/approvals/:id", s.member(s.answerApproval))
}

func getGuardrails(c *fiber.Ctx, caller auth.Caller) error {
	return c.JSON(workspace.Guardrails(caller))
}

func (s *Server) putGuardrails(c *fiber.Ctx, caller auth.Caller) error {
	body, err := readBody(c, maxBodyBytes)
	if err != nil {
		return err
	}
	// Elsewhere a forgotten body reads as {}, which here would allow everything.
	if len(body) == 0 {
		return rig.FieldError("body", "is required; send {} to allow everything")
	}
	var guardrails schema.Guardrails
	if err := rig.Decode(body, &guardrails); err != nil {
		return err
	}
	if guardrails, err = s.Workspaces.SetGuardrails(s.work, caller, guardrails); err != nil {
		return err
	}
	return c.JSON(guardrails)
}

func (s *Server) listApprovals(c *fiber.Ctx, caller auth.Caller) error {
	if err := decodeQuery(c, &struct{}{}); err != nil {
		return err
	}
	approvals, err := s.Rigs.Approvals(s.work, caller)
	if err != nil {
		return err
	}
	return c.JSON(schema.ApprovalList{Approvals: approvals})
}

type approvalQuery struct {
	Wait float64 `json:"wait" min:"0" max:"3600"`
}

func (s *Server) getApproval(c *fiber.Ctx, caller auth.Caller) error {
	var asked approvalQuery
	if err := decodeQuery(c, &asked); err != nil {
		return err
	}
	approval, err := s.Rigs.Approval(s.sockets, caller, c.Params("id"), rig.Seconds(asked.Wait))
	if err != nil {
		return err
	}
	return c.JSON(approval)
}

func (s *Server) answerApproval(c *fiber.Ctx, caller auth.Caller) error {
	var answer schema.ApprovalAnswer
	if err := decodeBody(c, &answer); err != nil {
		return err
	}
	approval, err := s.Rigs.Answer(s.work, caller, c.Params("id"), answer)
	if err != nil {
		return err
	}
	return c.JSON(approval)
}
