package api

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/gateway/schema"
)

const (
	maxActionBytes = 32 << 20
	// smallBodyBytes is the most that is read for a token that may have been revoked.
	smallBodyBytes = 64 << 10
)

func (s *Server) act(c *fiber.Ctx) error {
	caller, err := s.actor(c)
	if err != nil {
		return err
	}
	body, attempt, err := s.readAttempt(c, caller.ID, maxActionBytes)
	if err != nil {
		return err
	}
	plan, err := s.Rigs.Plan(s.work, caller, c.Params("id"), body, attempt)
	if err != nil {
		return err
	}
	if prefersAsync(c) {
		return s.actAsync(c, plan)
	}
	if !plan.Batch && strings.Contains(strings.ToLower(c.Get(fiber.HeaderAccept)), schema.NDJSON) {
		return s.stream(c, plan)
	}
	return s.actNow(c, plan, nil)
}

func (s *Server) actNow(c *fiber.Ctx, plan *rigs.Plan, first *rigs.Step) error {
	results, failure := plan.RunFrom(held(c), first)
	answer, err := encodeAnswer(plan, results, failure)
	return sendResult(c, answer, err)
}

// actor saves the round trip for a known token with a small body, since the
// action's own script checks the token.
func (s *Server) actor(c *fiber.Ctx) (auth.Caller, error) {
	token, err := bearer(c)
	if err != nil {
		return auth.Caller{}, err
	}
	identify := s.Auth.Authenticate
	if size := c.Request().Header.ContentLength(); size >= 0 && size <= smallBodyBytes {
		identify = s.Auth.Recall
	}
	caller, err := identify(s.work, token)
	if err == nil {
		s.enter(c, caller)
	}
	return caller, err
}

func encodeAnswer(plan *rigs.Plan, results [][]byte, failure *rigs.Failure) ([]byte, error) {
	switch {
	case failure != nil && (!plan.Batch || len(results) == 0 && failure.Seq == 0):
		return nil, failure.Error
	case !plan.Batch:
		return results[0], nil
	case failure != nil:
		last, err := marshal(failure)
		if err != nil {
			return nil, err
		}
		results = append(results, last)
	}
	return slices.Concat([]byte(`{"results":[`), bytes.Join(results, []byte(",")), []byte(`]}`)), nil
}
