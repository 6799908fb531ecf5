package guest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"sync/atomic"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// maxArgumentBytes is Linux's usual limit on arguments and environment together.
const maxArgumentBytes = 2 << 20

// maxCapturedBytes bounds the output that a machine's streamed commands keep for
// their results. They may run for hours, so none waits for room.
const maxCapturedBytes = 64 << 20

// Exec runs a command until its first process exits. Cancelling kills it with
// its children. If output is not nil it also gets everything that the command
// writes, as it is written, and the command waits while output does.
func (c *Client) Exec(ctx context.Context, command Command, output wire.Sink) (ExecResult, error) {
	if err := command.checkSize(); err != nil {
		return ExecResult{}, err
	}
	f := flow{wait: cmp.Or(command.Timeout, forever)}
	capture := sharedCapture{total: &c.captured}
	defer capture.release()
	if output != nil {
		f.sink = func(channel wire.Channel, data []byte) error {
			if channel != wire.Data && channel != wire.Stderr {
				return errMisbehaved("output on an unknown channel")
			}
			capture.add(channel, data)
			return output(channel, data)
		}
	}
	result, err := call(ctx, c, ExecMethod, ExecRequest{Command: command, Stream: output != nil}, f)
	if output != nil && err == nil {
		result.Output, err = capture.output(ctx)
	}
	if err = cmp.Or(err, result.check(), checkExitCode(result.Code)); err != nil {
		return ExecResult{}, err
	}
	return result, nil
}

// sharedCapture is a Capture that stops keeping output once a machine's have
// maxCapturedBytes together.
type sharedCapture struct {
	kept  Capture
	total *atomic.Int64
	size  int
	full  bool
}

func (s *sharedCapture) add(channel wire.Channel, data []byte) {
	more := min(len(data), 2*rig.MaxOutputBytes-s.size)
	if s.full = s.full || more > 0 && s.size+more > bulk.Small && s.total.Load() >= maxCapturedBytes; !s.full {
		s.size += more
		s.total.Add(int64(more))
		s.kept.Add(channel, data)
	}
}

func (s *sharedCapture) output(ctx context.Context) (Output, error) {
	if err := bulk.Await(ctx, s.size); err != nil {
		return Output{}, err
	}
	output := s.kept.Output()
	output.Truncated = output.Truncated || s.full
	return output, nil
}

func (s *sharedCapture) release() { s.total.Add(-int64(s.size)) }

func (c Command) checkSize() error {
	size := 0
	for _, arg := range c.Argv {
		size += len(arg)
	}
	for name, value := range c.Env {
		size += len(name) + len(value)
	}
	switch {
	case size > maxArgumentBytes:
		return rig.Errorf(rig.TooLarge, "the arguments and environment hold more than %d MiB; pass the data in a file or on stdin", maxArgumentBytes>>20)
	case len(c.Stdin) > rig.MaxFileBytes:
		return rig.Errorf(rig.TooLarge, "stdin holds more than %d MiB; pass the data in a file", rig.MaxFileBytes>>20)
	}
	return nil
}

func (o Output) check() error {
	if max(len(o.Stdout), len(o.Stderr)) > rig.MaxOutputBytes {
		return errMisbehaved("more output than a result holds")
	}
	return nil
}

func checkExitCode(code int) error {
	if code < 0 || code > 255 {
		return errMisbehaved("an impossible exit code")
	}
	return nil
}

var processIDPattern = regexp.MustCompile(`^p[0-9]{1,19}$`)

// Start runs a command in the background and gives its process id.
func (c *Client) Start(ctx context.Context, command Command) (string, error) {
	if err := command.checkSize(); err != nil {
		return "", err
	}
	id, err := call(ctx, c, StartMethod, command, flow{})
	if err == nil && !processIDPattern.MatchString(id) {
		return "", errMisbehaved("a malformed process id")
	}
	return id, err
}

// Output reads what a background process has written.
func (c *Client) Output(ctx context.Context, request OutputRequest) (OutputResult, error) {
	result, err := call(ctx, c, OutputMethod, request, flow{wait: request.Wait})
	if err == nil && result.Exit != nil {
		err = checkExitCode(result.Exit.Code)
	}
	if err == nil && result.NextOffset < request.Offset {
		err = errMisbehaved("an offset that runs backwards")
	}
	if err = cmp.Or(err, result.check()); err != nil {
		return OutputResult{}, err
	}
	return result, nil
}

// Kill ends a background process and its children. Its output stays readable.
func (c *Client) Kill(ctx context.Context, id string) error {
	_, err := call(ctx, c, KillMethod, id, flow{})
	return err
}

// Terminal is the far end of a shell, such as a *wire.Stream.
type Terminal interface {
	// Recv gives wire.Data and wire.Resize frames, then io.EOF. It must return
	// once the caller of Shell is done with the terminal.
	Recv() (wire.Channel, []byte, error)
	io.Writer
}

// Shell runs a login shell until it exits, and gives its exit code. Cancelling
// hangs up on it.
func (c *Client) Shell(ctx context.Context, request ShellRequest, terminal Terminal) (int, error) {
	code, err := call(ctx, c, ShellMethod, request, flow{
		wait: forever,
		sink: writeTo(terminal),
		source: func() (wire.Channel, []byte, error) {
			channel, data, err := terminal.Recv()
			if errors.Is(err, io.EOF) {
				err = errEnd
			}
			return channel, data, err
		},
	})
	if err = cmp.Or(err, checkExitCode(code)); err != nil {
		return 0, err
	}
	return code, nil
}
