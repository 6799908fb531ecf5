package api

import (
	"context"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const respondAsync = "respond-async"

// prefersAsync reads the header of RFC 7240, which may be a list, and repeated.
func prefersAsync(c *fiber.Ctx) bool {
	for _, header := range c.Request().Header.PeekAll("Prefer") {
		for preference := range strings.SplitSeq(string(header), ",") {
			if name, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(name), respondAsync) {
				return true
			}
		}
	}
	return false
}

// actAsync answers as usual to input in private, as a preference allows.
func (s *Server) actAsync(c *fiber.Ctx, plan *rigs.Plan) error {
	step, seq, err := plan.Admit(s.work, 0)
	if err != nil {
		return err
	}
	switch {
	case step.Private():
		return s.actNow(c, plan, step)
	case step.Detachable() && !plan.Batch:
		err = step.Detach(s.work)
	default:
		err = s.attend(plan, step)
	}
	if err != nil {
		return err
	}
	c.Set("Preference-Applied", respondAsync)
	return s.sendPending(c, seq)
}

// attend returns once the rig's host awaits the plan's answer, and goes on with the plan.
func (s *Server) attend(plan *rigs.Plan, first *rigs.Step) error {
	accepted := make(chan error, 2)
	s.attended.Go(func() {
		accepted <- first.Attend(s.work, func(ctx context.Context) ([]byte, link.Kept) {
			accepted <- nil
			results, failure := plan.RunFrom(ctx, first)
			kept := link.Kept{Outcome: rig.OutcomeOK}
			if failure != nil {
				kept.Outcome = rig.Outcome(failure.Error)
			}
			answer, err := encodeAnswer(plan, results, failure)
			if err != nil {
				kept.Error = rig.AsError(err, rig.Unavailable)
			}
			return answer, kept
		})
	})
	return <-accepted
}

func (s *Server) getResult(c *fiber.Ctx, caller auth.Caller) error {
	var query openQuery
	if err := decodeQuery(c, &query); err != nil {
		return err
	}
	seq, err := strconv.ParseInt(c.Params("seq"), 10, 64)
	if err != nil {
		return rig.FieldError("seq", "must be an action's number")
	}
	result, err := s.Rigs.Collect(s.work, caller, c.Params("id"), seq, rig.Seconds(query.Wait))
	if err == nil && len(result) == 0 {
		return s.sendPending(c, seq)
	}
	return sendResult(c, result, err)
}

func sendResult(c *fiber.Ctx, result []byte, failure error) error {
	if failure != nil {
		return failure
	}
	c.Response().Header.SetContentType(fiber.MIMEApplicationJSON)
	return c.Send(result)
}

func (s *Server) sendPending(c *fiber.Ctx, seq int64) error {
	path, public := schema.ResultPath(c.Params("id"), seq), s.publicURL(c)
	c.Set(fiber.HeaderLocation, path)
	c.Set(fiber.HeaderRetryAfter, "1")
	return c.Status(fiber.StatusAccepted).JSON(schema.PendingAction{Seq: seq, Outcome: schema.OutcomePending, ResultURL: public.JoinPath(path).String()})
}
