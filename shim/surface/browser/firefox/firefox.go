// Package firefox drives Debian's firefox-esr over WebDriver BiDi.
//
// Firefox's BiDi cannot stop a load, bypass the cache, report a crash, send input
// to a frame in another process or resume a session. The scripts in extension/ add
// those as the BiDi extension module "rigs:browser", which runs inside Firefox.
package firefox

import (
	"embed"
	"io/fs"
	"strconv"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	port    = 9223
	profile = engine.StateDir + "/firefox"
)

// links let Files supply what Firefox reads only from system folders.
const links = `mkdir -p /etc/firefox
ln -s ` + engine.StateDir + `/policies /etc/firefox/policies
ln -s ` + engine.StateDir + `/autoconfig.js /usr/lib/firefox-esr/defaults/pref/rigs.js
ln -s ` + engine.StateDir + `/rigs.cfg /usr/lib/firefox-esr/rigs.cfg
`

// autoconfig has Firefox run loader, with the browser's own privileges.
const autoconfig = `pref("general.config.filename", "rigs.cfg");
pref("general.config.obscure_value", 0);
pref("general.config.sandbox_enabled", false);
`

// extensionDir is the one folder of a profile that sandboxed processes can read.
const extensionDir = profile + "/chrome/"

const loader = `// Firefox skips this line.
Services.io.getProtocolHandler("resource").QueryInterface(Components.interfaces.nsIResProtocolHandler)
	.setSubstitution("rigs", Services.io.newURI("file://` + extensionDir + `"));
Services.obs.addObserver((subject, topic, listening) => {
	if (listening) ChromeUtils.importESModule("resource://rigs/session.mjs").serve();
}, "remote-listening");
`

//go:embed extension/*.mjs
var extension embed.FS

// Engine implements engine.Engine.
type Engine struct{}

// Setup implements engine.Engine.
func (Engine) Setup() engine.Setup {
	files := map[string]string{
		engine.StateDir + "/policies/policies.json": policies,
		engine.StateDir + "/autoconfig.js":          autoconfig,
		engine.StateDir + "/rigs.cfg":               loader,
		profile + "/user.js":                        userPreferences(),
	}
	scripts, _ := fs.ReadDir(extension, "extension") // embedded, so reading cannot fail
	for _, script := range scripts {
		source, _ := extension.ReadFile("extension/" + script.Name())
		files[extensionDir+script.Name()] = string(source)
	}
	return engine.Setup{
		Name:     rig.Firefox,
		Packages: []string{"firefox-esr"},
		Script:   links,
		Files:    files,
		Argv:     []string{"firefox-esr", "--headless", "--profile", profile, "--remote-debugging-port", strconv.Itoa(port), engine.HomeURL},
		Env:      rig.Env{"MOZ_CRASHREPORTER_DISABLE": "1"},
		Ports:    []uint16{port},
		Limits:   engine.Limits{NoSelectMenu: true, NoFrameDrag: true},
	}
}
