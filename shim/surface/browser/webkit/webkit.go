// Package webkit drives WebKitGTK. Classic WebDriver carries input and uploads.
// It has no events, no isolated world and no answer for a busy page, so the rest
// goes to the browser that it steers: a small one of our own, in shell/.
package webkit

import (
	"context"
	"embed"
	"io/fs"
	"path"
	"strconv"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	driverPort = 9222
	shellPort  = 9223
	// inspectorPort joins the driver to the browser, so it cannot be among
	// Setup.Ports. The Fetch standard forbids it to pages, and shell/session.js
	// shuts it to what that misses, such as a redirected WebSocket.
	inspectorPort = 6666

	shellDir   = engine.StateDir + "/shell"
	profileDir = engine.StateDir + "/webkit"
)

//go:embed shell/*.js shell/start.sh
var shell embed.FS

// Engine implements engine.Engine.
type Engine struct{}

// Setup implements engine.Engine.
func (Engine) Setup() engine.Setup {
	files := map[string]string{}
	names, _ := fs.Glob(shell, "shell/*") // embedded files cannot fail
	for _, name := range names {
		content, _ := shell.ReadFile(name)
		files[path.Join(engine.StateDir, name)] = string(content)
	}
	return engine.Setup{
		Name:     rig.WebKit,
		Packages: []string{"webkit2gtk-driver", "gir1.2-webkit2-4.1", "gjs", "xvfb"},
		Files:    files,
		Argv: []string{
			"bash", shellDir + "/start.sh", strconv.Itoa(driverPort), strconv.Itoa(inspectorPort),
			strconv.Itoa(shellPort), profileDir, engine.DownloadDir, engine.HomeURL,
		},
		// The guest has no GPU, session bus or assistive technology to look for.
		Env: rig.Env{
			"WEBKIT_DISABLE_COMPOSITING_MODE": "1",
			"WEBKIT_DISABLE_DMABUF_RENDERER":  "1",
			"GDK_GL":                          "disable",
			"GDK_CORE_DEVICE_EVENTS":          "1",
			"NO_AT_BRIDGE":                    "1",
			"GSETTINGS_BACKEND":               "memory",
			"GIO_USE_VFS":                     "local",
			"GIO_USE_PROXY_RESOLVER":          "dummy",
			"GIO_USE_NETWORK_MONITOR":         "base",
		},
		Ports: []uint16{driverPort, shellPort},
		// Cairo bounds a picture's sides, and the guest's memory its area.
		Limits: engine.Limits{NoConsole: true, NoSelectMenu: true, MaxPaintSide: 32767, MaxPaintPixels: 40 << 20},
	}
}

// Connect implements engine.Engine.
func (Engine) Connect(ctx context.Context, host engine.Host) (engine.Browser, error) {
	b := &browser{host: host}
	b.driver = newDriver(host.Guest, b.findSession, b.rollCall)
	var err error
	if b.socket, err = engine.Dial(ctx, host.Guest, shellPort, "/", b.report); err != nil {
		return nil, err
	}
	if err = b.driver.ready(ctx); err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}
