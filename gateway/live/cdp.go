package live

import (
	"context"
	"io"
	"math"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/shim/cdp"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// maxWaitingCommands is how many are read ahead of the log.
	maxWaitingCommands = 32
	// Past these rates a script's commands wait. A refused one has a row of its own.
	commandsPerSecond, refusalsPerSecond = 5000, 20
	// upgradeLimit is how long a connection waits for its socket to be served.
	upgradeLimit = 30 * time.Second
)

var errLargeCommand = rig.Errorf(rig.TooLarge, "a command is at most %d MiB, in frames of %d KiB; put a larger file in the rig, and use the verb upload",
	cdp.MaxCommandBytes>>20, maxInboundBytes>>10)

// inflateOnly lets a script compress its commands, and compresses no answer.
// Playwright's page script fits in a frame only so.
var inflateOnly = websocket.AcceptOptions{CompressionMode: websocket.CompressionNoContextTakeover, CompressionThreshold: math.MaxInt}

// CDP answers a request for a script's socket.
func (l *Lanes) CDP(ctx context.Context, request *fasthttp.RequestCtx, pass *Pass) error {
	if !request.Request.Header.ConnectionUpgrade() {
		return rig.Errorf(rig.Invalid, "this route is a WebSocket; give its ws:// address to connectOverCDP, or as browserWSEndpoint")
	}
	pass.noteOrigin(request)
	ctx, end := context.WithCancelCause(ctx)
	script, err := l.Rigs.ConnectScript(ctx, pass.Caller, pass.rigID)
	if err != nil {
		end(err)
		return err
	}
	unserved := time.AfterFunc(upgradeLimit, func() { end(nil) })
	meter := &frameMeter{Conn: request.Conn(), oversized: func() { end(errLargeCommand) }}
	err = l.upgradeWith(ctx, request, meter, inflateOnly, func(ctx context.Context, s *socket) error {
		unserved.Stop()
		return (&scriptSocket{socket: s, script: script}).serve(ctx, end, pass)
	})
	if err != nil {
		end(err)
	}
	return err
}

type scriptSocket struct {
	*socket
	script  *rigs.Script
	waiting chan cdp.Command
	// long is the message being written, if it came in several frames.
	long io.WriteCloser
}

func (s *scriptSocket) serve(ctx context.Context, end context.CancelCauseFunc, pass *Pass) error {
	s.waiting = make(chan cdp.Command, maxWaitingCommands)
	s.conn.SetReadLimit(-1) // read has its own
	s.hurry(ctx)
	var parts sync.WaitGroup
	go func() { end(s.read(ctx)) }()
	go func() { end(s.forward(ctx)) }() // It may wait behind a long message that never ends.
	parts.Go(func() { end(s.script.Receive(s.deliver)) })
	parts.Go(func() { end(pass.watch(ctx)) })
	parts.Go(func() { end(watchGuardrails(ctx, s.script.Recheck)) })
	// A reader that has stopped also fails this, unless it is we who are not reading.
	parts.Go(func() { end(s.keepAlive(ctx, func() bool { return len(s.waiting) == maxWaitingCommands })) })
	parts.Wait()
	if cause := context.Cause(ctx); cause != context.Canceled { //nolint:errorlint // only end(nil) gives exactly this
		return cause
	}
	return nil
}

func (s *scriptSocket) read(ctx context.Context) error {
	for {
		_, reader, err := s.conn.Reader(context.Background())
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(reader, cdp.MaxCommandBytes+1))
		switch {
		case err != nil:
			return err
		case len(data) > cdp.MaxCommandBytes:
			return errLargeCommand
		case ctx.Err() != nil:
			return context.Cause(ctx) // The command may be what ended it.
		}
		command, err := cdp.Parse(data)
		if err != nil {
			return err
		}
		select {
		case s.waiting <- command:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// forward sends all the commands that have come as one burst. It returns nil
// when the script asks to close the browser.
func (s *scriptSocket) forward(ctx context.Context) error {
	commands, refusals := rate.NewLimiter(commandsPerSecond, commandsPerSecond), rate.NewLimiter(refusalsPerSecond, refusalsPerSecond)
	var burst []cdp.Command
	size := 0
	flush := func() (err error) {
		if len(burst) > 0 {
			if err = commands.WaitN(ctx, len(burst)); err == nil {
				err = s.script.Send(ctx, burst...)
			}
		}
		burst, size = nil, 0
		return err
	}
	for {
		var command cdp.Command
		select {
		case command = <-s.waiting:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		command, refusal := cdp.Vet(command)
		passes := refusal == nil && command.Method != "Browser.close"
		if passes {
			burst, size = append(burst, command), size+len(command.Params)+len(command.Session)
		}
		if !passes || len(s.waiting) == 0 || len(burst) == rigs.MaxBurst || size > cdp.MaxCommandBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		if refusal != nil {
			if err := s.refuse(ctx, refusals, command, refusal); err != nil {
				return err
			}
		} else if !passes {
			return s.send(websocket.MessageText, command.Done())
		}
	}
}

func (s *scriptSocket) refuse(ctx context.Context, limit *rate.Limiter, command cdp.Command, refusal error) error {
	if err := limit.Wait(ctx); err != nil {
		return err
	}
	if err := s.script.Refuse(ctx, command, refusal); err != nil {
		return err
	}
	return s.send(websocket.MessageText, command.Refusal(refusal))
}

// deliver writes a message as its frames come, so that none is held whole.
func (s *scriptSocket) deliver(channel wire.Channel, data []byte) (err error) {
	if s.long == nil {
		if channel == wire.Part {
			return s.send(websocket.MessageText, data)
		}
		if s.long, err = s.conn.Writer(context.Background(), websocket.MessageText); err != nil {
			return err
		}
	}
	if _, err = s.long.Write(data); err == nil && channel == wire.Part {
		err, s.long = s.long.Close(), nil
	}
	return err
}
