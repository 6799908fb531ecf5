package shim

import (
	"context"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

var errCutShort = rig.Errorf(rig.OutcomeUnknown, "the request was cut short, since its gateway stopped or the rig had to move; "+
	"the log shows what ran, and a repeat with the same Idempotency-Key goes on from there")

func (s *Shim) keep(_ context.Context, request link.KeepRequest, stream *wire.Stream) (wire.None, error) {
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return wire.None{}, err
	}
	e, err := in.ledger.expect(request)
	if e == nil {
		return wire.None{}, err
	}
	var answer []byte
	var kept link.Kept
	outcome := link.Outcome{Ref: request.Ref, Seq: request.Seq}
	err = unlessDone(in.door.currentWelcome(), func() (err error) {
		answer, kept, err = receiveAnswer(stream)
		return err
	})
	switch {
	case err != nil:
		outcome.Outcome = rig.Outcome(errCutShort)
		in.ledger.settle(e, nil, errCutShort)
	case kept.Error != nil:
		outcome.Outcome = kept.Outcome
		in.ledger.settle(e, nil, kept.Error)
	default:
		outcome.Outcome = kept.Outcome
		in.ledger.settle(e, answer, nil)
	}
	s.outbox.addNotice(outcome)
	return wire.None{}, nil
}

func receiveAnswer(stream *wire.Stream) (answer []byte, kept link.Kept, _ error) {
	if err := stream.Send(wire.Data, []byte{0}); err != nil {
		return nil, kept, err
	}
	for {
		channel, data, err := stream.Recv()
		if err != nil {
			return nil, kept, err
		} else if channel == wire.Part {
			err = wire.Unmarshal(data, &kept)
			return answer, kept, err
		}
		answer = append(answer, data...)
	}
}

// expect makes the entry for a gateway's answer. It gives none if an earlier
// attempt is running, or has succeeded.
func (l *ledger) expect(request link.KeepRequest) (*entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier, ok := l.detached[request.Seq]; ok && earlier.err == nil {
		return nil, nil //nolint:nilnil // There is nothing to do, and nothing wrong.
	} else if len(l.detached) >= maxKeys {
		return nil, rig.Errorf(rig.RateLimited, "the rig has answered 202 to %d requests; open a new one", maxKeys)
	}
	e := &entry{done: make(chan struct{})}
	l.detached[request.Seq] = collectable{entry: e, actor: request.Actor.ID, agent: request.Actor.Agent}
	return e, nil
}
