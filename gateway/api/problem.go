package api

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/rigs/rigs/gateway/live"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

var statuses = map[rig.Code]int{
	rig.Invalid:           http.StatusBadRequest,
	rig.Unauthenticated:   http.StatusUnauthorized,
	rig.Forbidden:         http.StatusForbidden,
	rig.NotFound:          http.StatusNotFound,
	rig.ControlHeld:       http.StatusConflict,
	rig.StillProvisioning: http.StatusConflict,
	rig.ApprovalRequired:  http.StatusConflict,
	rig.OutcomeUnknown:    http.StatusConflict,
	rig.RigClosed:         http.StatusGone,
	rig.TooLarge:          http.StatusRequestEntityTooLarge,
	rig.ActionFailed:      http.StatusUnprocessableEntity,
	rig.Unsupported:       http.StatusUnprocessableEntity,
	rig.RateLimited:       http.StatusTooManyRequests,
	rig.NoCapacity:        http.StatusServiceUnavailable,
	rig.Unavailable:       http.StatusServiceUnavailable,
}

// httpRefusals words what Fiber refuses before any route sees it.
var httpRefusals = map[int]*rig.Error{
	http.StatusNotFound:                    rig.Errorf(rig.NotFound, "there is no such route; GET /openapi.json lists them"),
	http.StatusMethodNotAllowed:            rig.Errorf(rig.Invalid, "this route does not take that method"),
	http.StatusRequestTimeout:              rig.Errorf(rig.Invalid, "the request did not arrive within %s", headerTimeout),
	http.StatusRequestHeaderFieldsTooLarge: rig.Errorf(rig.TooLarge, "the URL and headers must fit in %d KiB", maxHeaderBytes>>10),
}

// marshal tolerates error texts from a guest, which need not be UTF-8.
func marshal(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func classify(err error) (*rig.Error, int) {
	if known, ok := errors.AsType[*rig.Error](err); ok {
		return known, cmp.Or(statuses[known.Code], http.StatusInternalServerError)
	}
	if errors.Is(err, live.ErrStopping) {
		return rig.AsError(err, rig.Unavailable), http.StatusServiceUnavailable
	}
	if refusal, ok := errors.AsType[*fiber.Error](err); ok {
		if known, ok := httpRefusals[refusal.Code]; ok {
			return known, refusal.Code
		}
		// The parser's own message quotes the request, token and all.
		return rig.Errorf(rig.Invalid, "the request is not valid HTTP/1.1"), http.StatusBadRequest
	}
	return rig.Errorf(rig.Unavailable, "the gateway failed; its log has the cause"), http.StatusInternalServerError
}

func writeProblem(request *fasthttp.RequestCtx, err error) {
	failure, status := classify(err)
	id := requestID(request)
	if _, known := errors.AsType[*rig.Error](err); !known && status == http.StatusInternalServerError {
		slog.Error("answer request", "request_id", id, "error", err)
	}
	if failure.Code == rig.Unauthenticated {
		request.Response.Header.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	}
	if failure.Code == rig.RateLimited {
		request.Response.Header.Set(fiber.HeaderRetryAfter, strconv.Itoa(max(failure.RetryAfterS, 1)))
	}
	body, _ := marshal(schema.Problem{ // Strings and a number always encode.
		Title: http.StatusText(status), Status: status, RequestID: id, ApprovalID: failure.ApprovalID,
		Code: failure.Code, Detail: failure.Detail, Field: failure.Field, CloseReason: failure.CloseReason, RetryAfterS: failure.RetryAfterS,
	})
	request.SetStatusCode(status)
	request.SetContentType(schema.ProblemJSON)
	request.SetBody(body)
}
