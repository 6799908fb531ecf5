package rigs

import (
	"context"
	"errors"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/rig"
)

// Input runs one socket's actions, one at a time, through the same script and
// log as any others.
type Input struct {
	plan Plan
	// moves is the run of pointer moves that the last action began or extended.
	moves struct {
		seq   int64
		at    time.Time
		count int
	}
}

// pointerRun is the audit row that a run of pointer moves shares.
type pointerRun struct {
	Coordinate *rig.Point `json:"coordinate"`
	Moves      int        `json:"moves"`
}

// Input starts a caller's input to a rig that Get gave them. A link's lane is
// the caller's to check.
func (s *Service) Input(caller auth.Caller, row store.Rig) *Input {
	return &Input{plan: Plan{service: s, caller: caller, row: row}}
}

// Do runs a parsed action and gives its rig.Result as JSON. Each mouse_move to
// a coordinate joins the row of the one before, if no other row came between.
func (in *Input) Do(ctx context.Context, action rig.Action) ([]byte, error) {
	var to *rig.Point
	switch move := action.Args.(type) {
	case *rig.MouseMoveArgs:
		to = move.Coordinate
	case *rig.PointerMoveArgs:
		to = move.Coordinate
	}
	moves := to != nil
	step, err := (*Step)(nil), store.ErrStale
	if moves && in.moves.count > 0 {
		step, err = in.extend(ctx, action, to)
	}
	if errors.Is(err, store.ErrStale) {
		in.plan.actions, in.moves.count, in.moves.at = []rig.Action{action}, 0, time.Now()
		step, in.moves.seq, err = in.plan.Admit(ctx, 0)
	}
	var result []byte
	if err == nil {
		step.request.Live = true
		result, err = step.Run(ctx, nil)
	}
	if in.moves.count++; err != nil || !moves {
		in.moves.count = 0
	}
	return result, err
}

func (in *Input) extend(ctx context.Context, action rig.Action, to *rig.Point) (*Step, error) {
	p := &in.plan
	entry, err := p.service.entry(p.caller, p.row, action.Verb.Name, rig.Mutate, &pointerRun{to, in.moves.count + 1}, false)
	if err != nil {
		return nil, err
	}
	entry.Extends, entry.At = in.moves.seq, in.moves.at
	admission, err := p.service.append(ctx, p.row, entry)
	if err != nil {
		return nil, err
	}
	return p.step(ctx, action, admission, store.Retry{})
}
