// Package gateway assembles the stateless front of Rigs: the public API, and
// the listener for shims' reports. Everything that it knows is in Redis.
package gateway

import (
	"context"
	"errors"
	"net"

	"github.com/rigs/rigs/certs"
)

// Config is what a gateway needs to run.
type Config struct {
	// RedisURL is a redis://, rediss:// or unix:// URL.
	RedisURL string
	// Secret is shared by all gateways, and at least 32 bytes. Links, audit
	// hashes and idempotency each use a subkey of it.
	Secret []byte
	// OperatorToken creates and deletes workspaces. It is at least 16 bytes.
	OperatorToken string
	Identity      *certs.Identity
	// Listener takes the public HTTP, and LinkListener the shims' reports.
	Listener, LinkListener net.Listener
	// PublicURL is where clients reach the gateway. Empty means the listener's address.
	PublicURL string
	// TLSCert and TLSKey name PEM files. With them Listener serves HTTPS.
	TLSCert, TLSKey string
}

// Run serves until ctx ends, then stops gracefully and closes both listeners.
// It closes no rig.
func Run(_ context.Context, _ Config) error {
	return errors.ErrUnsupported
}
