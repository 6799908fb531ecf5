package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/rigs/rigs/shim/still"
)

// agentBrowser is agent-browser's daemon, called by its native client without
// the Node wrapper. Its MCP server starts that client for each call too.
type agentBrowser struct {
	binary, dir string
	env         []string
}

// startAgentBrowser gives the daemon env besides its own settings.
func (b *bench) startAgentBrowser(ctx context.Context, c *hostChromium, env ...string) (*agentBrowser, error) {
	a := &agentBrowser{
		binary: b.peerFile("agent-browser/bin/agent-browser-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)),
		dir:    c.dir,
		env: append(env, "HOME="+c.dir, "AGENT_BROWSER_NO_VERSION_CHECK=1", "AGENT_BROWSER_NO_WEBMCP=1", "AGENT_BROWSER_IDLE_TIMEOUT_MS=600000",
			"AGENT_BROWSER_SCREENSHOT_FORMAT=jpeg", "AGENT_BROWSER_SCREENSHOT_QUALITY="+strconv.Itoa(still.Quality)),
	}
	// The package's install script, which is not run, would do this.
	if err := os.Chmod(a.binary, 0o755); err != nil { //nolint:gosec // a program
		return nil, fmt.Errorf("%w; run: make bench", err)
	}
	_, err := a.run(ctx, "connect", c.endpoint)
	if err == nil {
		_, err = a.run(ctx, "set", "viewport", strconv.Itoa(viewport.Width), strconv.Itoa(viewport.Height))
	}
	if err != nil {
		return nil, errors.Join(err, a.stop())
	}
	return a, nil
}

func (a *agentBrowser) stop() error {
	_, err := a.run(context.Background(), "close")
	return err
}

func (a *agentBrowser) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, a.binary, args...)
	cmd.Dir, cmd.Env = a.dir, a.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("agent-browser %s: %w: %s", args[0], err, output)
	}
	return string(output), nil
}

func (a *agentBrowser) perform(ctx context.Context, steps ...step) error {
	var words []string
	batch := []string{"batch", "--bail"}
	for _, s := range steps {
		if words = []string{s.verb, s.target}; s.text != "" {
			words = append(words, s.text)
		}
		batch = append(batch, `"`+strings.Join(words, `" "`)+`"`)
	}
	if len(steps) > 1 {
		words = batch
	}
	_, err := a.run(ctx, words...)
	return err
}

func (a *agentBrowser) tree(ctx context.Context) (string, error) { return a.run(ctx, "snapshot") }

func (a *agentBrowser) screenshot(ctx context.Context) ([]byte, error) {
	path := filepath.Join(a.dir, "still.jpg")
	if _, err := a.run(ctx, "screenshot", path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (a *agentBrowser) evaluate(ctx context.Context, expression string) (string, error) {
	return a.run(ctx, "eval", expression)
}
