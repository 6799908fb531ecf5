// Package redistest runs a real redis-server for a test.
package redistest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	startTimeout = 20 * time.Second
	startPoll    = 5 * time.Millisecond
)

// Server is a Redis on a Unix socket. It keeps its data from Stop to Resume.
type Server struct {
	URL string
	// Dir holds the append-only file, and so everything that was ever stored.
	Dir string
	// Client is for a test that looks at the keys or changes them.
	Client *redis.Client

	t       testing.TB
	flags   []string
	process *exec.Cmd
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, "")
}

func start(t testing.TB, password string, flags ...string) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "redis") //nolint:usetesting // A path with the test's name is too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(dir, "socket")
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Password: password, MaxRetries: -1})
	s := &Server{URL: "unix://" + socket, Dir: dir, Client: client, t: t, flags: append(flags, "--requirepass", password)}
	t.Cleanup(func() {
		s.Stop()
		_ = client.Close()
		_ = os.RemoveAll(dir)
	})
	s.Resume()
	return s
}

// Resume starts a stopped server and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	process := exec.Command("redis-server", append([]string{
		"--port", "0", "--unixsocket", s.Client.Options().Addr,
		"--dir", s.Dir, "--save", "", "--appendonly", "yes", "--appendfsync", "no",
	}, s.flags...)...)
	if err := process.Start(); err != nil {
		s.t.Fatalf("start redis-server (`make setup` installs it): %v", err)
	}
	s.process = process
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(startPoll) {
		_, err := os.Stat(s.Client.Options().Addr)
		if err == nil {
			err = s.Client.Ping(context.Background()).Err()
		}
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("wait for redis-server: %v", err)
		}
	}
}

// Stop kills the server.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		_ = os.Remove(s.Client.Options().Addr)
		s.process = nil
	}
}
