package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// inputGrace is how long a program that started us gets to begin writing.
const inputGrace = 100 * time.Millisecond

// carriesInput reports whether stdin is meant for the command. Input travels
// with the request, so it must be read to its end first, and that would hang on
// the idle pipe that CI runners and agents leave open.
func carriesInput(stdin *os.File) bool {
	info, err := stdin.Stat()
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return false
	}
	watched := []unix.PollFd{{Fd: int32(stdin.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(watched, int(inputGrace.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return watched[0].Revents != 0 || info.Mode()&fs.ModeNamedPipe != 0 && inPipeline(info)
		}
	}
}

// readInput reads stdin to its end, or until ctx ends.
func readInput(ctx context.Context, stdin *os.File, limit int) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(stdin, int64(limit)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err == nil && len(data) > limit {
			err = fmt.Errorf("the input is larger than the limit of %d MiB", limit>>20)
		}
		return data, err
	}
}
