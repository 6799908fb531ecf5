package agent

import (
	"context"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/files"
	"github.com/rigs/rigs/shim/guest/agent/ports"
	"github.com/rigs/rigs/shim/guest/agent/x11"
	"github.com/rigs/rigs/shim/wire"
)

func (a *Agent) routes() wire.Mux {
	mux := wire.Mux{}
	guest.ReleaseMethod.Handle(mux, func(context.Context, wire.None, *wire.Stream) (wire.None, error) {
		a.release()
		return wire.None{}, nil
	})
	guest.SetClockMethod.Handle(mux, func(_ context.Context, clock guest.Clock, _ *wire.Stream) (wire.None, error) {
		return wire.None{}, a.identity.setClock(clock)
	})
	guest.ExecMethod.Handle(mux, a.exec)
	guest.WorkingMethod.Handle(mux, a.background.Working)
	guest.StartMethod.Handle(mux, func(_ context.Context, command guest.Command, _ *wire.Stream) (string, error) {
		return a.background.Start(command)
	})
	guest.OutputMethod.Handle(mux, func(ctx context.Context, request guest.OutputRequest, _ *wire.Stream) (guest.OutputResult, error) {
		return a.background.Output(ctx, request)
	})
	guest.KillMethod.Handle(mux, func(ctx context.Context, id string, _ *wire.Stream) (wire.None, error) {
		return wire.None{}, a.background.Kill(ctx, id)
	})
	guest.ReadFileMethod.Handle(mux, func(_ context.Context, request guest.ReadRequest, stream *wire.Stream) (guest.File, error) {
		return files.Read(request, stream)
	})
	guest.WriteFileMethod.Handle(mux, func(_ context.Context, path string, stream *wire.Stream) (guest.File, error) {
		return files.Write(path, stream)
	})
	guest.CreateFilesMethod.Handle(mux, func(_ context.Context, folder string, stream *wire.Stream) ([]guest.File, error) {
		return files.Create(folder, stream)
	})
	guest.WorktreeMethod.Handle(mux, a.worktree)
	guest.ShellMethod.Handle(mux, a.runner.Shell)
	guest.RelayMethod.Handle(mux, relay)
	guest.ListenersMethod.Handle(mux, new(ports.Finder).List)
	guest.TrustMethod.Handle(mux, trust)
	x11.Routes(mux)
	return mux
}

func (a *Agent) exec(ctx context.Context, request guest.ExecRequest, stream *wire.Stream) (guest.ExecResult, error) {
	var capture guest.Capture
	// A send fails only once the call is over, which also kills the command.
	glimpses := guest.Glimpses{Send: func(data []byte) { _ = stream.Send(wire.Data, data) }}
	emit := capture.Add
	switch {
	case request.Stream:
		emit = func(channel wire.Channel, data []byte) { _ = stream.Send(channel, data) }
	case request.Glimpses:
		emit = func(channel wire.Channel, data []byte) {
			capture.Add(channel, data)
			glimpses.Add(channel, data)
		}
	}
	started, err := a.runner.Start(request.Command, emit)
	if err != nil {
		return guest.ExecResult{}, err
	}
	exit := started.Wait(ctx)
	return guest.ExecResult{Exit: exit, Output: capture.Output(), LastGlimpse: glimpses.Rest()}, nil
}
