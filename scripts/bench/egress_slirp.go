package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rigs/rigs/egressdns"
)

// The addresses, inside its namespace, that slirp4netns gives the host's loopback
// and the namespace itself.
const slirpHost, slirpGuest = "10.0.2.2", "10.0.2.100"

// slirp is a network namespace that slirp4netns serves.
type slirp struct {
	pid, api string
	stop     func()
}

func (b *bench) startSlirp(ctx context.Context) (slirp, error) {
	pid, stopHolder, err := startUntilInputEnds(exec.CommandContext(ctx, "unshare", "--net", "sh", "-c", "echo $$; exec cat"))
	if err != nil {
		return slirp{}, err
	}
	api := filepath.Join(b.scratch, "slirp"+pid)
	// It writes one byte when it is ready, and stops when its input ends.
	_, stopSlirp, err := startUntilInputEnds(exec.CommandContext(ctx, "sh", "-c",
		`exec slirp4netns --configure --mtu "$0" --ready-fd 3 --exit-fd 0 --api-socket "$2" "$1" tap0 3>&1 >/dev/null 2>&1`, strconv.Itoa(egressdns.MTU), pid, api))
	if err != nil {
		stopHolder()
		return slirp{}, fmt.Errorf("start slirp4netns, which `make bench` installs: %w", err)
	}
	return slirp{pid, api, func() {
		stopSlirp()
		stopHolder()
	}}, nil
}

func (s slirp) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"--net", "--target", s.pid, program}, args...)...)
}

// forward gives an address on loopback that leads to a port in the namespace.
func (s slirp) forward(ctx context.Context, port int) (string, error) {
	local, err := freePort()
	if err != nil {
		return "", err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", s.api)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_, sendErr := fmt.Fprintf(conn, `{"execute":"add_hostfwd","arguments":{"proto":"tcp","host_addr":"127.0.0.1","host_port":%d,"guest_port":%d}}`, local, port)
	closeErr := conn.(*net.UnixConn).CloseWrite()
	answer, err := io.ReadAll(conn)
	if err := errors.Join(sendErr, closeErr, err); err != nil || !strings.Contains(string(answer), `"return"`) {
		return "", errors.Join(fmt.Errorf("slirp4netns answered %q", answer), err)
	}
	return fmt.Sprintf("127.0.0.1:%d", local), nil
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
