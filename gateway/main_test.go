package gateway_test

import (
	"log/slog"
	"os"
	"testing"
)

// TestMain quiets the gateways, whose lines of every test would bury one's failure.
func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError)
	os.Exit(m.Run())
}
