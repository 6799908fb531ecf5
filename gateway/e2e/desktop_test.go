package e2e

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestTextTypedInADesktopsEditorComesBackByTheFileLane(t *testing.T) {
	const text = "测试 Tiếng Việt 😀 ÉéÑß Привет مرحبا हिन्दी €\n\tend\n"
	desktop := machine{must(shared.Admin.OpenReady(t.Context(), schema.OpenRequest{Surface: rig.SurfaceComputer}, func(string) {})).in(t), shared.Admin}
	closeLater(t, desktop.ID)
	wantText(t, desktop.Backend, "qemu")
	// Each still waits for the input's effect.
	do := func(verb, text string) {
		t.Helper()
		must(desktop.act(t, verb, map[string]any{"text": text, "screenshot": true})).in(t)
	}
	focusHolds := func(text string) bool {
		do("key", "ctrl+a")
		// A program that is starting or closing may not answer.
		selected, err := desktop.act(t, "clipboard_read", map[string]any{"selection": "primary"})
		return err == nil && selected.Text == rig.Fence(text)
	}
	ann := desktop.lanesOf(t, "ann")
	path := must(ann.drop(filePart("note.txt", "draft"))).in(t).Files[0].GuestPath

	do("key", "alt+F2")
	eventually(t, "the launcher takes a command", func() bool {
		do("key", "ctrl+a")
		do("type", "mousepad "+path)
		return focusHolds("mousepad " + path)
	})
	do("key", "Return")
	eventually(t, "the editor shows the file", func() bool { return focusHolds("draft") })
	do("type", text)
	do("key", "ctrl+s")
	var saved []byte
	eventually(t, "the file is saved", func() bool {
		saved, _, _ = ann.fetch(path) // It is replaced as it is saved.
		return strings.HasSuffix(string(saved), "end\n")
	})
	wantSame(t, string(saved), text)
}
