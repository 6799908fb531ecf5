package link

import (
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// Detach is Act, but answers as soon as the shim has the action. The
	// request must have a Key. Its end is reported as an Outcome with a Notice.
	Detach wire.Method[ActRequest, wire.None] = "detach"
	// Collect gives what Act would have for a detached action, or no Result
	// while it runs.
	Collect wire.Method[CollectRequest, ActReply] = "collect"
	// Keep holds, for Collect, the answer to a request that its gateway sees
	// through. Unless it has that answer or awaits it already, the shim sends one
	// frame. It then takes the answer on wire.Data, and last a Kept on wire.Part.
	Keep wire.Method[KeepRequest, wire.None] = "keep"
)

// KeepRequest names an answer by the number of its first action.
type KeepRequest struct {
	Ref
	Seq   int64
	Actor Actor
}

// Kept is how a request ended.
type Kept struct {
	// Outcome is that of its last action.
	Outcome string
	// Error, if set, is the whole answer.
	Error *rig.Error
}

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
