package api

import (
	"context"
	"fmt"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/dialect"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// headerFailure tells the caller of a failure that the body tells the model.
	headerFailure   = "Rigs-Failure"
	maxFailureRunes = 300
)

func (s *Server) routeDialects(app *fiber.App) {
	app.Post("/v1/rigs/:id/dialects/anthropic", s.speak(dialect.Anthropic))
	app.Post("/v1/rigs/:id/dialects/openai", s.speak(dialect.OpenAI))
}

func (s *Server) speak(answerIn dialect.Dialect) fiber.Handler {
	return func(c *fiber.Ctx) error {
		caller, err := s.actor(c)
		if err != nil {
			return err
		}
		body, attempt, err := s.readAttempt(c, caller.ID, maxBodyBytes)
		if err != nil {
			return err
		}
		var answer dialect.Answer
		runner := planRunner{server: s, work: held(c), caller: caller, id: c.Params("id"), attempt: attempt}
		kind, err := s.Rigs.Kind(s.work, caller, runner.id)
		if err == nil {
			answer, err = answerIn(kind, body, &runner)
		}
		if !runner.planned {
			// A plan would have checked the token.
			if _, tokenErr := s.Auth.Refresh(s.work, caller); tokenErr != nil {
				return tokenErr
			}
		}
		if err != nil {
			return err
		}
		return sendAnswer(c, answer)
	}
}

func sendAnswer(c *fiber.Ctx, answer dialect.Answer) error {
	body, err := marshal(answer.Body)
	if err != nil {
		return err
	}
	if failure := answer.Failure; failure != nil {
		c.Set(headerFailure, url.Values{
			"code": {string(failure.Code)}, "field": {failure.Field}, "detail": {fmt.Sprintf("%.*s", maxFailureRunes, failure.Detail)},
		}.Encode())
	}
	return sendResult(c, body, nil)
}

// planRunner implements dialect.Runner.
type planRunner struct {
	server  *Server
	work    context.Context
	caller  auth.Caller
	id      string
	attempt auth.Attempt
	planned bool
}

func (r *planRunner) Act(batch []byte) ([][]byte, *rig.Error) { return r.run(batch, r.attempt) }

func (r *planRunner) Look(batch []byte) ([][]byte, *rig.Error) { return r.run(batch, auth.Attempt{}) }

func (r *planRunner) run(batch []byte, attempt auth.Attempt) ([][]byte, *rig.Error) {
	r.planned = true
	plan, err := r.server.Rigs.Plan(r.work, r.caller, r.id, batch, attempt)
	if err != nil {
		refusal, _ := classify(err)
		return nil, refusal
	}
	results, failure := plan.Run(r.work)
	if failure != nil {
		return results, failure.Error
	}
	return results, nil
}
