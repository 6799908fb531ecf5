package faults

import (
	"errors"
	"fmt"

	"github.com/anishathalye/porcupine"

	"github.com/rigs/rigs/gateway/e2e/expect"
)

type order string

const (
	act     order = "act"
	take    order = "take"
	release order = "release"
)

type request struct {
	rig, person string
	order       order
}

type answer struct {
	refused bool
	// retried is set if an earlier attempt may have taken effect.
	retried bool
	// unknown is set if the rig ended before any answer stood.
	unknown bool
}

// controlModel is one rig's control. Its state is the holder, or nothing.
var controlModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		holder, asked, answered := state.(string), input.(request), output.(answer)
		barred := holder != "" && holder != asked.person
		fits := answered.unknown || answered.refused == barred
		switch {
		case barred || asked.order == act:
			return fits, holder
		case asked.order == take:
			return fits, asked.person
		}
		// The first attempt let go, and another took control before the second.
		return fits || answered.retried && holder == asked.person, ""
	},
}

func (e evidence) checkControl() (err error) {
	byRig := map[string][]porcupine.Operation{}
	for _, op := range e.control {
		id := op.Input.(request).rig
		byRig[id] = append(byRig[id], op)
	}
	for id, history := range byRig {
		if verdict := porcupine.CheckOperationsTimeout(controlModel, history, expect.Patience); verdict != porcupine.Ok {
			err = errors.Join(err, fmt.Errorf("the control of %s is not linearizable (%s): %+v", id, verdict, history))
		}
	}
	return err
}
