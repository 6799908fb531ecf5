package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/rigs/rigs/egressdns"
)

// slirpHost is the host's loopback, as slirp4netns shows it.
const slirpHost = "10.0.2.2"

// slirp is a network namespace that slirp4netns serves.
type slirp struct {
	pid  string
	stop func()
}

func startSlirp(ctx context.Context) (slirp, error) {
	pid, stopHolder, err := startUntilInputEnds(exec.CommandContext(ctx, "unshare", "--net", "sh", "-c", "echo $$; exec cat"))
	if err != nil {
		return slirp{}, err
	}
	// It writes one byte when it is ready, and stops when its input ends.
	_, stopSlirp, err := startUntilInputEnds(exec.CommandContext(ctx, "sh", "-c",
		`exec slirp4netns --configure --mtu "$0" --ready-fd 3 --exit-fd 0 "$1" tap0 3>&1 >/dev/null 2>&1`, strconv.Itoa(egressdns.MTU), pid))
	if err != nil {
		stopHolder()
		return slirp{}, fmt.Errorf("start slirp4netns, which `make bench` installs: %w", err)
	}
	return slirp{pid, func() {
		stopSlirp()
		stopHolder()
	}}, nil
}

func (s slirp) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	return exec.CommandContext(ctx, "nsenter", append([]string{"--net", "--target", s.pid, program}, args...)...).CombinedOutput()
}

// startUntilInputEnds gives the first thing that cmd writes. Such a program
// cannot outlive the benchmark, however that ends.
func startUntilInputEnds(cmd *exec.Cmd) (first string, stop func(), err error) {
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = input.Close()
		_ = cmd.Wait()
	}
	buffer := make([]byte, 64)
	n, err := output.Read(buffer)
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("%s ended early: %w", cmd.Args[0], err)
	}
	return strings.TrimSpace(string(buffer[:n])), stop, nil
}
