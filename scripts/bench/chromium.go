package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser"
	"github.com/rigs/rigs/shim/surface/browser/chromium"
)

const chromiumBinary = "/usr/lib/chromium/chromium"

var (
	chromiumModel   = rig.Model{Kind: rig.Browser, Engine: rig.Chromium}
	chromiumSurface = browser.Surface{Engine: chromium.Engine{}}
	viewport        = *chromiumModel.Defaults().Display
)

// hostChromium is a peer's own browser. It has a rig's flags, so that no ratio
// comes from a setting that the peer could copy, and resolves only the site.
type hostChromium struct {
	*stack.Daemon
	// dir is for the files of the browser and its peer.
	dir, endpoint, version string
}

func (b *bench) startChromium(ctx context.Context) (*hostChromium, error) {
	dir, err := os.MkdirTemp(b.scratch, "peer")
	if err != nil {
		return nil, err
	}
	argv := chromiumSurface.Engine.Setup().Argv
	// Of a repeated flag, the last counts.
	flags := slices.Concat(argv[slices.Index(argv, "chromium")+1:len(argv)-1], []string{
		"--no-sandbox", "--remote-debugging-port=0", "--user-data-dir=" + dir,
		fmt.Sprintf("--host-resolver-rules=MAP %s %s, MAP * ~NOTFOUND", siteName, loopback), "about:blank",
	})
	daemon, err := stack.Start(exec.CommandContext(context.WithoutCancel(ctx), chromiumBinary, flags...))
	if err != nil {
		return nil, fmt.Errorf("%w; run: make setup", err)
	}
	c := &hostChromium{Daemon: daemon, dir: dir}
	c.version, err = backoff.Retry(ctx, func() (string, error) { return c.discover(ctx) },
		backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// discover finds the browser's endpoint, and gives its version.
func (c *hostChromium) discover(ctx context.Context) (string, error) {
	record, err := os.ReadFile(filepath.Join(c.dir, "DevToolsActivePort"))
	port, _, whole := strings.Cut(string(record), "\n")
	if !whole {
		return "", errors.Join(errors.New("the browser is not listening"), err)
	}
	c.endpoint = "http://" + loopback.String() + ":" + port
	var about struct{ Browser string }
	err = c.get(ctx, "/json/version", &about)
	return strings.TrimPrefix(about.Browser, "Chrome/"), err
}

func (c *hostChromium) get(ctx context.Context, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.UnmarshalRead(response.Body, answer)
}

var versionPattern = regexp.MustCompile(`(?m)^Package: chromium\n(?:.+\n)*?Version: ([\d.]+)`)

// packedVersion is that of the Chromium in rigs. A page is told only its first number.
func packedVersion(ctx context.Context) (string, error) {
	built, err := packs.Pack(ctx, chromiumSurface.Recipe(), logStep)
	if err != nil {
		return "", err
	}
	installed, err := exec.CommandContext(ctx, "tar", "-xOf", built.RootTar(), "./var/lib/dpkg/status").Output()
	if match := versionPattern.FindSubmatch(installed); match != nil {
		return string(match[1]), err
	}
	return "", errors.Join(errors.New("the pack lists no Chromium"), err)
}
