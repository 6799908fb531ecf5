package guest

import (
	"context"

	"github.com/rigs/rigs/shim/wire"
)

// WorkingMethod answers whether any process from StartMethod still runs.
const WorkingMethod wire.Method[wire.None, bool] = "working"

// Working reports whether a background process runs, by the guest's own account.
func (c *Client) Working(ctx context.Context) (bool, error) {
	return call(ctx, c, WorkingMethod, wire.None{}, flow{})
}
