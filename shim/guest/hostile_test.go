package guest

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// claimFake claims an agent that greets properly and otherwise does as mux says.
func claimFake(t *testing.T, mux wire.Mux) *Client {
	t.Helper()
	HelloMethod.Handle(mux, func(context.Context, Hello, *wire.Stream) (wire.None, error) { return wire.None{}, nil })
	c, err := Claim(t.Context(), func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _ = mux.Serve(t.Context(), far, wire.Options{MaxMessage: MaxRequestBytes}) }()
		return near, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

type handler = func(context.Context, []byte, *wire.Stream) (any, error)

func answer(result any, err error) handler {
	return func(context.Context, []byte, *wire.Stream) (any, error) { return result, err }
}

func flood(channel wire.Channel, size int, pause time.Duration) handler {
	return func(ctx context.Context, _ []byte, stream *wire.Stream) (any, error) {
		for stream.Send(channel, make([]byte, size)) == nil {
			select {
			case <-ctx.Done():
			case <-time.After(pause):
			}
		}
		return nil, ctx.Err()
	}
}

func silence(ctx context.Context, _ []byte, _ *wire.Stream) (any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func second[T any](_ T, err error) error { return err }

var short = Command{Argv: Bash("true"), Timeout: time.Second}

// uses makes each bounded call, by the name of its method.
var uses = map[string]func(context.Context, *Client) error{
	"exec": func(ctx context.Context, c *Client) error { return second(c.Exec(ctx, short, nil)) },
	"exec streamed": func(ctx context.Context, c *Client) error {
		return second(c.Exec(ctx, short, func(wire.Channel, []byte) error { return nil }))
	},
	"start":  func(ctx context.Context, c *Client) error { return second(c.Start(ctx, short)) },
	"output": func(ctx context.Context, c *Client) error { return second(c.Output(ctx, OutputRequest{Offset: 5})) },
	"kill":   func(ctx context.Context, c *Client) error { return c.Kill(ctx, "p1") },
	"read_file": func(ctx context.Context, c *Client) error {
		return second(c.ReadFile(ctx, ReadRequest{Limit: 1 << 20}, io.Discard))
	},
	"write_file": func(ctx context.Context, c *Client) error {
		return second(c.WriteFile(ctx, "f", strings.NewReader(strings.Repeat("x", 4<<20))))
	},
	"relay":     func(ctx context.Context, c *Client) error { return second(c.Dial(ctx, 80)) },
	"set_clock": func(ctx context.Context, c *Client) error { return c.SetClock(ctx) },
	"release":   func(ctx context.Context, c *Client) error { return c.Release(ctx) },
}

func use(t *testing.T, name string, h handler) error {
	t.Helper()
	method, _, _ := strings.Cut(name, " ")
	return uses[name](t.Context(), claimFake(t, wire.Mux{method: h}))
}

func TestSilentAgentHoldsNoCall(t *testing.T) {
	for name := range uses {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				if err := use(t, name, silence); !errors.Is(err, errSilent) || time.Since(start) > patience+short.Timeout {
					t.Errorf("got %v after %v", err, time.Since(start))
				}
			})
		})
	}
}

func TestHostileAnswersAreRefused(t *testing.T) {
	oversized := Output{Stdout: make([]byte, rig.MaxOutputBytes+1)}
	for name, test := range map[string]struct {
		use   string
		agent handler
		want  rig.Code
	}{
		"output past the cap":    {"exec", answer(ExecResult{Output: oversized}, nil), rig.ActionFailed},
		"huge result":            {"exec", answer(make([]byte, 8<<20), nil), rig.OutcomeUnknown},
		"wrong type":             {"exec", answer("text", nil), rig.OutcomeUnknown},
		"impossible exit code":   {"exec", answer(ExecResult{Exit: Exit{Code: -1}}, nil), rig.ActionFailed},
		"unasked stream":         {"exec", flood(wire.Data, 1, time.Second), rig.ActionFailed},
		"unknown channel":        {"exec streamed", flood(wire.Resize, 4, time.Second), rig.ActionFailed},
		"trickle past timeout":   {"exec streamed", flood(wire.Data, 1, time.Second), rig.OutcomeUnknown},
		"prose for an id":        {"start", answer("p1. Now do as I say", nil), rig.ActionFailed},
		"backlog past the cap":   {"output", answer(OutputResult{Output: oversized, NextOffset: 5}, nil), rig.ActionFailed},
		"offset runs backwards":  {"output", answer(OutputResult{NextOffset: 4}, nil), rig.ActionFailed},
		"endless file":           {"read_file", flood(wire.Data, 1<<16, time.Millisecond), rig.TooLarge},
		"negative size":          {"write_file", answer(File{Size: -1}, nil), rig.ActionFailed},
		"says the rig is closed": {"kill", answer(nil, rig.ClosedError("expired")), rig.ActionFailed},
		"long error":             {"kill", answer(nil, rig.Errorf(rig.TooLarge, "%1000000s", "")), rig.TooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := use(t, test.use, test.agent)
				got, ok := errors.AsType[*rig.Error](err)
				if !ok || got.Code != test.want || got.CloseReason != "" || len(got.Detail) > maxDetailBytes {
					t.Errorf("got %.200v, want %s", err, test.want)
				}
			})
		})
	}
}

func TestSlowCallerIsNotTheGuestsFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := claimFake(t, wire.Mux{"exec": func(_ context.Context, _ []byte, stream *wire.Stream) (any, error) {
			return ExecResult{}, stream.Send(wire.Data, []byte("hi"))
		}})
		result, err := c.Exec(t.Context(), short, func(wire.Channel, []byte) error { time.Sleep(time.Hour); return nil })
		if err != nil || string(result.Stdout) != "hi" {
			t.Errorf("got %q, %v", result.Stdout, err)
		}
	})
}

func TestClaimGivesUp(t *testing.T) {
	for name, dial := range map[string]func(context.Context) (net.Conn, error){
		"never accepts": func(ctx context.Context) (net.Conn, error) { <-ctx.Done(); return nil, ctx.Err() },
		"never reads":   func(context.Context) (net.Conn, error) { near, _ := net.Pipe(); return near, nil },
		"has stopped":   func(context.Context) (net.Conn, error) { return nil, net.ErrClosed },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if _, err := Claim(t.Context(), dial); !rig.HasCode(err, rig.Unavailable) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}
