package api

import (
	"bytes"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/hold"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

const (
	maxBodyBytes           = 1 << 20
	maxIdempotencyKeyBytes = 255
	headerIdempotencyKey   = "Idempotency-Key"
)

func bearer(c *fiber.Ctx) (string, error) {
	scheme, token, _ := strings.Cut(c.Get(fiber.HeaderAuthorization), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return "", rig.Errorf(rig.Unauthenticated, "send a token in the header Authorization: Bearer TOKEN")
	}
	return token, nil
}

// member makes a route for any token of a workspace.
func (s *Server) member(handle func(*fiber.Ctx, auth.Caller) error) fiber.Handler {
	return func(c *fiber.Ctx) error {
		token, err := bearer(c)
		if err != nil {
			return err
		}
		caller, err := s.Auth.Authenticate(s.work, token)
		if err != nil {
			return err
		}
		s.enter(c, caller)
		return handle(c, caller)
	}
}

// operator makes a route for the operator's token.
func (s *Server) operator(handle fiber.Handler) fiber.Handler {
	return func(c *fiber.Ctx) error {
		token, err := bearer(c)
		if err != nil {
			return err
		}
		if err := s.Auth.RequireOperator(s.work, token); err != nil {
			return err
		}
		return handle(c)
	}
}

// readBody holds the stream itself to the limit, since Fiber's own limit does
// not apply to streamed bodies.
func readBody(c *fiber.Ctx, limit int) ([]byte, error) {
	if err := checkEncoding(c); err != nil {
		return nil, err
	}
	declared, stream := c.Request().Header.ContentLength(), c.Context().RequestBodyStream()
	if declared > limit {
		return nil, bodyTooLarge(c, limit)
	}
	if stream == nil {
		return nil, nil
	}
	if !hold.Take(held(c), declared) {
		return nil, hold.ErrFull
	}
	// A connection that has closed fails the read that follows.
	_ = c.Context().Conn().SetReadDeadline(time.Now().Add(transferTimeout))
	body := bytes.NewBuffer(make([]byte, 0, max(declared, 0)+bytes.MinRead))
	// Many clients send even a small body in chunks, so one takes room only once it proves large.
	first := limit
	if declared == chunkedLength {
		first = min(limit, smallBodyBytes)
	}
	_, err := body.ReadFrom(io.LimitReader(stream, int64(first)+1))
	if err == nil && first < limit && body.Len() > first {
		if !hold.Take(held(c), limit) {
			return nil, hold.ErrFull
		}
		_, err = body.ReadFrom(io.LimitReader(stream, int64(limit-first)))
	}
	switch {
	case body.Len() > limit:
		return nil, bodyTooLarge(c, limit)
	case err != nil || body.Len() < declared:
		return nil, rig.FieldError("body", "did not arrive whole")
	}
	return body.Bytes(), nil
}

func checkEncoding(c *fiber.Ctx) error {
	if encoding := c.Get(fiber.HeaderContentEncoding); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return rig.FieldError(fiber.HeaderContentEncoding, "is not accepted; send the body uncompressed")
	}
	return nil
}

func bodyTooLarge(c *fiber.Ctx, limit int) error {
	c.Context().SetConnectionClose()
	err := rig.FieldError("body", "must be at most %d MiB", limit>>20)
	err.Code = rig.TooLarge
	return err
}

func decodeBody(c *fiber.Ctx, into any) error {
	body, err := readBody(c, maxBodyBytes)
	if err != nil {
		return err
	}
	return rig.Decode(body, into)
}

func idempotencyKey(c *fiber.Ctx) (string, error) {
	key := c.Get(headerIdempotencyKey)
	if len(key) > maxIdempotencyKeyBytes {
		return "", rig.FieldError(headerIdempotencyKey, "must be at most %d bytes", maxIdempotencyKeyBytes)
	}
	return key, nil
}

// readAttempt reads the body of a POST that honours Idempotency-Key.
func (s *Server) readAttempt(c *fiber.Ctx, tokenID string, limit int) ([]byte, auth.Attempt, error) {
	key, err := idempotencyKey(c)
	if err != nil {
		return nil, auth.Attempt{}, err
	}
	body, err := readBody(c, limit)
	return body, s.Auth.Attempt(tokenID, c.Route().Path, key, body), err
}

func (s *Server) decodeAttempt(c *fiber.Ctx, tokenID string, into any) (auth.Attempt, error) {
	body, attempt, err := s.readAttempt(c, tokenID, maxBodyBytes)
	if err != nil {
		return attempt, err
	}
	return attempt, rig.Decode(body, into)
}

func query(c *fiber.Ctx) (url.Values, error) {
	values, err := url.ParseQuery(string(c.Request().URI().QueryString()))
	if err != nil {
		return nil, rig.FieldError("query", "is malformed: %v", err)
	}
	return values, nil
}

// decodeQuery holds the query to the same rules as a body. The parameters
// named in lists may be repeated.
func decodeQuery(c *fiber.Ctx, into any, lists ...string) error {
	values, err := query(c)
	if err != nil {
		return err
	}
	return decodeValues(values, into, lists...)
}

func decodeValues(values url.Values, into any, lists ...string) error {
	object := make(map[string]any, len(values))
	for name, given := range values {
		switch {
		case slices.Contains(lists, strings.ToLower(name)):
			object[name] = given
		case len(given) > 1:
			return rig.FieldError("query", "gives %.64q more than once", name)
		case given[0] == "" && strings.EqualFold(name, "cursor"): // The first page.
		default:
			object[name] = given[0]
		}
	}
	body, err := marshal(object)
	if err != nil {
		return rig.FieldError("query", "is not UTF-8")
	}
	return rig.Decode(body, into)
}

// pageQuery is the query of every list.
type pageQuery struct {
	Cursor int64 `json:"cursor" min:"0"`
	Limit  int   `json:"limit" default:"200" min:"1" max:"1000"`
}

func (q pageQuery) page() store.Page { return store.Page(q) }

func cursor(next int64) string {
	if next == 0 {
		return ""
	}
	return strconv.FormatInt(next, 10)
}
