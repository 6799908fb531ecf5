package browser

import (
	"fmt"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// kit is what every engine's pack holds: sound, trust roots and fonts.
const kit = `ca-certificates ffmpeg procps pulseaudio socat
	fontconfig fonts-dejavu-core fonts-liberation fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core`

// preparation changes whenever Prepare leaves a machine in another state.
const preparation = 1

const homePage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>New tab</title>
<body style="display:grid;place-content:center;height:100vh;margin:0;font:16px sans-serif;color:#555;text-align:center">
<h1>Rigs</h1>
<p>This browser is ready. Navigate to a page to begin.</p>
`

// Recipe implements surface.Surface.
func (s Surface) Recipe() pack.Recipe {
	setup := s.Engine.Setup()
	return pack.Recipe{
		Revision: "audio-v1-" + string(setup.Name),
		Packages: append(strings.Fields(kit), setup.Packages...),
		Script:   setup.Script,
		// Pages run as the user, and must reach neither automation nor the agent.
		PrivatePorts:   append([]uint16{guest.Port}, setup.Ports...),
		DivertLoopback: true,
		Workload:       fmt.Sprintf("%d %q %q %q %q %s", preparation, setup.Argv, setup.Env, setup.Files, homePage, engine.HomeURL) + sound.Server,
	}
}
