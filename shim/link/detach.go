package link

import (
	"time"

	"github.com/rigs/rigs/shim/wire"
)

const (
	// Detach is Act, but answers as soon as the shim has the action. The
	// request must have a Key. Its end is reported as an Outcome with a Notice.
	Detach wire.Method[ActRequest, wire.None] = "detach"
	// Collect gives what Act would have for a detached action, or no Result
	// while it runs.
	Collect wire.Method[CollectRequest, ActReply] = "collect"
)

// CollectRequest asks for a detached action's result.
type CollectRequest struct {
	Ref
	Seq int64
	// Actor is the ID of whoever asks. It gets its own results, and with
	// AnyAgent also those of agents, which never hold control in private.
	Actor    string
	AnyAgent bool
	// Wait is how long to hold the answer while the action runs.
	Wait time.Duration
}
