package api

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"
)

// A route is its pattern, so callers cannot add label values.
var (
	requests = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "rigs_gateway_requests_total", Help: "Requests answered.",
	}, []string{"method", "route", "status"})
	requestSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rigs_gateway_request_seconds", Help: "Time until an answer began.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
	}, []string{"method", "route"})
)

var (
	exposeMetrics = fasthttpadaptor.NewFastHTTPHandler(promhttp.Handler())
	// plainID is what may be logged of a path, where a caller could paste anything.
	plainID = regexp.MustCompile(`^[a-z]{2,4}-[a-z2-7]{16}$`)
)

func serveMetrics(c *fiber.Ctx) error {
	exposeMetrics(c.Context())
	return nil
}

// requestID gives the id in the answer's header, making one if there is none yet.
func requestID(request *fasthttp.RequestCtx) string {
	if id := request.Response.Header.Peek(fiber.HeaderXRequestID); len(id) > 0 {
		return string(id)
	}
	id := fmt.Sprintf("req-%016x", rand.Uint64())
	request.Response.Header.Set(fiber.HeaderXRequestID, id)
	return id
}

// observe counts and logs each request. No path, query, header or body is
// logged, and no error's detail, since any of them may hold a secret.
func observe(c *fiber.Ctx) error {
	began, id := time.Now(), requestID(c.Context())
	err := c.Next()
	if err != nil {
		writeProblem(c.Context(), err)
	}
	took, status, method, route := time.Since(began), c.Response().StatusCode(), c.Method(), c.Route().Path
	requests.WithLabelValues(method, route, strconv.Itoa(status)).Inc()
	requestSeconds.WithLabelValues(method, route).Observe(took.Seconds())

	level := slog.LevelDebug
	if status >= fiber.StatusInternalServerError {
		level = slog.LevelWarn
	} else if status >= fiber.StatusBadRequest {
		level = slog.LevelInfo
	}
	if !slog.Default().Enabled(context.Background(), level) {
		return nil
	}
	fields := []any{"request_id", id, "method", method, "route", route, "status", status, "ms", took.Milliseconds(), "from", c.IP()}
	if target := c.Params("id"); plainID.MatchString(target) {
		fields = append(fields, "id", target)
	}
	if err != nil {
		failure, _ := classify(err)
		fields = append(fields, "code", failure.Code)
	}
	slog.Log(context.Background(), level, "request", fields...)
	return nil
}
