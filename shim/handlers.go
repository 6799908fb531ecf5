package shim

import (
	"context"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func (s *Shim) handlers() wire.Mux {
	mux := wire.Mux{}
	link.Open.Handle(mux, s.open)
	link.Close.Handle(mux, s.closeRig)
	link.Fork.Handle(mux, s.fork)
	link.Save.Handle(mux, s.save)
	link.ReadProfile.Handle(mux, s.readProfile)
	link.Arrive.Handle(mux, s.arrive)
	link.Continue.Handle(mux, s.continueRig)
	link.Act.Handle(mux, s.act)
	link.Detach.Handle(mux, s.detach)
	link.Collect.Handle(mux, s.collect)
	link.Keep.Handle(mux, s.keep)
	link.SetEgress.Handle(mux, s.setEgress)
	link.SetSecrets.Handle(mux, s.setSecrets)
	link.Denied.Handle(mux, s.denied)
	link.Terminal.Handle(mux, s.terminal)
	link.Watch.Handle(mux, s.watch)
	link.CDP.Handle(mux, s.relayCDP)
	s.handlePorts(mux)
	s.handleImages(mux)
	link.SetControl.Handle(mux, s.setControl)
	link.Purged.Handle(mux, s.purged)
	link.Witness.Handle(mux, s.witness)
	link.Recall.Handle(mux, s.recall)
	link.ReadFile.Handle(mux, s.readFile)
	link.ReadApp.Handle(mux, s.readApp)
	link.IOSBridge.Handle(mux, s.iosBridge)
	link.DropFiles.Handle(mux, s.dropFiles)
	link.Worktree.Handle(mux, s.worktree)
	link.ListDownloads.Handle(mux, s.listDownloads)
	link.ReadClipboard.Handle(mux, s.readClipboard)
	link.WriteClipboard.Handle(mux, s.writeClipboard)
	return s.behindDoors(mux)
}

func (s *Shim) open(ctx context.Context, request link.OpenRequest, _ *wire.Stream) (link.Status, error) {
	deadline := time.Now().Add(request.Wait)
	in, err := newInstance(request, s.outbox.addStatus)
	if err == nil {
		err = s.rigs.add(in)
	}
	if err != nil {
		return link.Status{}, err
	}
	if err := s.launch(in); err != nil {
		if in.life.Err() == nil {
			s.rigs.forget(request.Ref)
			close(in.ended)
			return link.Status{}, err
		}
		in.finish()
	}
	select {
	case <-in.settled:
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
	return in.currentStatus(), nil
}

func (s *Shim) closeRig(ctx context.Context, request link.CloseRequest, _ *wire.Stream) (link.Status, error) {
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return link.Status{}, err
	}
	in.close(request.Reason)
	select {
	case <-in.ended:
		return in.currentStatus(), nil
	case <-ctx.Done():
		return link.Status{}, context.Cause(ctx)
	}
}

func (s *Shim) setEgress(_ context.Context, request link.SetEgressRequest, _ *wire.Stream) (wire.None, error) {
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, in.setEgress(request.Egress)
}

func (s *Shim) denied(_ context.Context, ref link.Ref, _ *wire.Stream) ([]rig.Denial, error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return nil, err
	}
	return in.denied(), nil
}

func (s *Shim) terminal(ctx context.Context, request link.TerminalRequest, stream *wire.Stream) (link.TerminalExit, error) {
	var exit link.TerminalExit
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return exit, err
	}
	input := &heldTerminal{Stream: stream, ctx: ctx, door: in.door}
	err = in.use(ctx, func(ctx context.Context, m *machine.Machine) (err error) {
		if in.request.Model.Kind != rig.Terminal {
			return rig.Errorf(rig.Unsupported, "a %s rig has no shell", in.request.Model.Kind)
		}
		env, err := in.environment(ctx, m)
		if err != nil {
			return err
		}
		exit.ExitCode, err = m.Guest.Shell(ctx, guest.ShellRequest{Cols: request.Cols, Rows: request.Rows, Env: shellEnv(env)},
			watchedTerminal{fencedTerminal{input, in.fence, request.Actor.ID}, in.cast.NewFeed()})
		return err
	})
	if in.door.moved.Err() != nil {
		return input.movedExit(), nil //nolint:nilerr // The move is what ended the shell.
	}
	return exit, err
}
