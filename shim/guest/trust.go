package guest

import (
	"context"

	"github.com/rigs/rigs/shim/wire"
)

// TrustMethod takes certificates in PEM.
const TrustMethod wire.Method[[]byte, wire.None] = "trust"

// Trust adds certificate authorities to the system's bundle of roots.
func (c *Client) Trust(ctx context.Context, certificate []byte) error {
	_, err := call(ctx, c, TrustMethod, certificate, flow{})
	return err
}
