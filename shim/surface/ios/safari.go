package ios

import (
	"context"

	"github.com/rigs/rigs/shim/rig"
)

const safari = "com.apple.mobilesafari"

// outsideSafari sends input unless Safari would get it. An address can be typed,
// tapped out or pasted there, and a file: one shows the Mac's files.
func (h *handset) outsideSafari(ctx context.Context, send func() error) error {
	if h.hostAccess {
		return send()
	}
	front, err := h.agent.Front(ctx)
	if err != nil {
		return err
	}
	if front == safari {
		return rig.Errorf(rig.Forbidden, "Safari can open the files of the Mac's user, so it takes input only on a host with --ios-host-access; use open_url, home, or a browser rig")
	}
	return send()
}
