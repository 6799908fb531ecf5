package desktop

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/sound"
	"github.com/rigs/rigs/shim/surface/terminal"
)

const packages = `
	xserver-xorg-core xserver-xorg-video-dummy xserver-xorg-input-evdev x11-xkb-utils x11-xserver-utils x11-utils xclip
	xfce4-session xfce4-settings xfce4-panel xfce4-appfinder xfwm4 xfdesktop4 thunar xfce4-terminal mousepad ristretto
	dbus dbus-x11 xdg-utils shared-mime-info desktop-file-utils adwaita-icon-theme elementary-xfce-icon-theme librsvg2-common
	chromium chromium-sandbox firefox-esr epiphany-browser
	ffmpeg pulseaudio pulseaudio-utils
	fontconfig fonts-dejavu-core fonts-liberation fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core`

// preparation changes whenever Prepare leaves a machine in another state.
const preparation = 1

// Recipe implements surface.Surface.
func (Surface) Recipe() pack.Recipe {
	kit := terminal.Surface{}.Recipe()
	return pack.Recipe{
		Revision:     "desktop-v1",
		Packages:     slices.Concat(kit.Packages, strings.Fields(packages)),
		Script:       kit.Script,
		Workload:     fmt.Sprintf("%d %v %x", preparation, Env, sha256.Sum256(settings)) + sound.Server,
		InputDevices: true,
	}
}
