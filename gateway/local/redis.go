package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	redisSocket = "redis.sock"
	redisLog    = "redis.log"
	// maxSocketPath is the longest path that a Unix socket has on every system.
	maxSocketPath = 103
	restartDelay  = 500 * time.Millisecond
	pollInterval  = 10 * time.Millisecond
	// stopTimeout is how long Redis gets to flush its log before it is killed.
	stopTimeout = 30 * time.Second
)

// Paths are relative to Redis's folder, which is its working directory.
var redisArgs = []string{
	"--port", "0",
	"--unixsocket", redisSocket,
	"--unixsocketperm", "600",
	"--appendonly", "yes",
	"--appendfsync", "everysec",
	"--save", "",
	"--maxmemory-policy", "noeviction",
	"--loglevel", "warning",
}

// FindRedis gives the path of redis-server, or else of valkey-server.
func FindRedis() (string, error) {
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither redis-server nor valkey-server is on PATH; run `make setup`, or name a running server with --redis URL")
}

// Redis is a private Redis server that is restarted whenever it dies.
type Redis struct {
	program string
	// dir is open and locked. The server inherits it, so the lock lasts until a
	// server orphaned by SIGKILL has finished writing.
	dir     *os.File
	socket  string
	stop    context.CancelFunc
	stopped chan struct{}
}

// StartRedis runs a server that keeps its data in dir, and waits until it has
// loaded that data. Only Stop ends it; ctx bounds the wait.
func StartRedis(ctx context.Context, dir string) (*Redis, error) {
	program, err := FindRedis()
	if err != nil {
		return nil, err
	}
	locked, err := waitForLock(ctx, dir, stopTimeout)
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	r := &Redis{program: program, dir: locked, socket: filepath.Join(locked.Name(), redisSocket), stopped: make(chan struct{})}
	if len(r.socket) > maxSocketPath {
		r.socket = filepath.Join(shortPath(locked), redisSocket)
	}

	var life context.Context
	life, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	loading, died := context.WithCancelCause(ctx)
	defer died(nil)
	go r.supervise(life, died)
	if err := poll(loading, r.answers); err != nil {
		r.Stop()
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	return r, nil
}

// URL is where this process reaches the server.
func (r *Redis) URL() string { return (&url.URL{Scheme: "unix", Path: r.socket}).String() }

// Stop has the server flush its data, and waits for it to exit.
func (r *Redis) Stop() {
	r.stop()
	<-r.stopped
	_ = r.dir.Close()
}

func (r *Redis) supervise(ctx context.Context, died func(error)) {
	defer close(r.stopped)
	// The kernel signals the server when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for {
		err := r.run(ctx)
		if ctx.Err() != nil {
			return
		}
		died(err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartDelay):
			slog.Warn("restarting Redis", "error", err)
		}
	}
}

// run runs the server once, and says why it ended.
func (r *Redis) run(ctx context.Context) error {
	logPath := filepath.Join(r.dir.Name(), redisLog)
	output, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	// This also takes a block, in which Redis can still say that the disk is full.
	if _, err := fmt.Fprintln(output, "starting", r.program); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, r.program, redisArgs...)
	cmd.Dir, cmd.Env = r.dir.Name(), []string{}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{r.dir}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	release, err := startTethered(cmd)
	if err != nil {
		return err
	}
	defer release()
	_ = cmd.Wait() // Even a clean exit is a failure here, so the state is reported instead.
	logged, _ := os.ReadFile(logPath)
	text := strings.TrimSpace(string(logged))
	return fmt.Errorf("%s ended (%s); the last line of %s is %q", filepath.Base(r.program), cmd.ProcessState, logPath, text[strings.LastIndexByte(text, '\n')+1:])
}

// answers reports whether the server is listening and done loading.
func (r *Redis) answers() bool {
	conn, err := net.Dial("unix", r.socket)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	fmt.Fprint(conn, "PING\r\n")
	reply, _ := bufio.NewReader(conn).ReadString('\n')
	return reply == "+PONG\r\n"
}

func poll(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
	return nil
}
