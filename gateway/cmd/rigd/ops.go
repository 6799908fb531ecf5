package main

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/gateway/cli"
)

const metricsTimeout = 10 * time.Second

// opsFlags say how a daemon is monitored.
type opsFlags struct {
	LogFormat     string     `default:"text" enum:"text,json" help:"How the log on standard error is written: text or json."`
	LogLevel      slog.Level `default:"info" help:"The least level that is logged. At debug, every request is."`
	MetricsListen string     `placeholder:"ADDRESS" help:"Serve /metrics, and profiles of the heap and goroutines, here with no token. Keep the port private."`
}

// monitor sets up the log and the metrics for the rest of the process.
func (f opsFlags) monitor() error {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
	if f.MetricsListen == "" {
		return nil
	}
	listener, err := net.Listen("tcp", f.MetricsListen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --metrics-listen", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	for _, profile := range []string{"heap", "goroutine"} {
		mux.Handle("GET /debug/pprof/"+profile, pprof.Handler(profile))
	}
	server := &http.Server{Handler: mux, ReadTimeout: metricsTimeout, WriteTimeout: metricsTimeout}
	slog.Info("serving metrics", "address", listener.Addr().String())
	go func() { slog.Error("serve metrics", "error", server.Serve(listener)) }()
	return nil
}

// step tells of a slow step without breaking a JSON log.
func (f opsFlags) step(step string) {
	if f.LogFormat == "json" {
		slog.Info("progress", "step", step)
	} else {
		cli.Progress(step)
	}
}

type redisFlags struct {
	RedisCA string `name:"redis-ca" type:"path" placeholder:"FILE" help:"Trust only these PEM certificates for a rediss:// URL."`
}

func (f redisFlags) redisAuthorities() ([]*x509.Certificate, error) {
	if f.RedisCA == "" {
		return nil, nil
	}
	authorities, err := egressdns.LoadAuthorities(f.RedisCA)
	if err != nil {
		return nil, fmt.Errorf("--redis-ca: %w", err)
	}
	return authorities, nil
}
