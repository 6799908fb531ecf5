package link

import (
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// SetControl answers once nothing that the control bars is still running.
const SetControl wire.Method[SetControlRequest, wire.None] = "set_control"

// Purged says what was done about callers' code as private control last began.
const Purged wire.Method[Ref, Purge] = "purged"

// Purge is what became of the code that callers had run in a rig.
type Purge int

// The outcomes of a purge.
const (
	CodeMayRun Purge = iota
	CodeRemoved
	NoCode
)

// Control is who holds a rig. A shim ignores an epoch older than the one it has.
type Control struct {
	// Epoch is 0 until control first changes, and rises with each change.
	Epoch  int64             `json:"epoch"`
	Change rig.ControlChange `json:"change"`
	// Holder is an Actor's ID, or empty while nobody holds control.
	Holder string `json:"holder"`
	// Name is the principal of the holder, or of the last one.
	Name    string `json:"name"`
	Private bool   `json:"private"`
}

// Bars reports whether the control keeps an actor from that access.
func (c Control) Bars(actor string, access rig.Access) bool {
	return c.Holder != "" && c.Holder != actor && (access == rig.Mutate || access == rig.Observe && c.Private)
}

// Refusal is the answer to a call that the control bars.
func (c Control) Refusal() error {
	if c.Private {
		return rig.Errorf(rig.ControlHeld, "%s holds control of this rig in private; wait_for_control returns when it is handed back", c.Name)
	}
	return rig.Errorf(rig.ControlHeld, "%s holds control of this rig; observations still work, and wait_for_control returns when it is handed back", c.Name)
}

// Actor is who a call is for.
type Actor struct {
	// ID is the same for all of one person's sessions and links.
	ID    string
	Agent bool
	// Control is the rig's when the call was admitted.
	Control Control
}

// SetControlRequest tells a shim of a change of control.
type SetControlRequest struct {
	Ref
	Control Control
}

// Epoch is the control that a shim has for a rig.
type Epoch struct {
	Ref
	Epoch int64
}
