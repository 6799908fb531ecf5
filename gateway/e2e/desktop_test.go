package e2e

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
)

func TestTextTypedInADesktopsEditorComesBackByTheFileLane(t *testing.T) {
	t.Parallel()
	const text = "测试 Tiếng Việt 😀 ÉéÑß Привет مرحبا हिन्दी €\n\tend\n"
	machinetest.AwaitTurn(t)
	admin := startUp(t, t.TempDir()).Admin
	desktop := machine{expect.OK(admin.OpenReady(t.Context(), schema.OpenRequest{Surface: rig.SurfaceComputer}, func(string) {})).In(t), admin}
	expect.Text(t, desktop.Backend, "qemu")
	// Each still waits for the input's effect.
	do := func(verb, text string) {
		t.Helper()
		expect.OK(desktop.act(t, verb, map[string]any{"text": text, "screenshot": true})).In(t)
	}
	focusHolds := func(text string) bool {
		do("key", "ctrl+a")
		// A program that is starting or closing may not answer.
		selected, err := desktop.act(t, "clipboard_read", map[string]any{"selection": "primary"})
		return err == nil && selected.Text == rig.Fence(text)
	}
	ann := desktop.lanesOf(t, "ann")
	path := expect.OK(ann.drop(filePart("note.txt", "draft"))).In(t).Files[0].GuestPath

	do("key", "alt+F2")
	expect.Eventually(t, "the launcher takes a command", func() bool {
		do("key", "ctrl+a")
		do("type", "mousepad "+path)
		return focusHolds("mousepad " + path)
	})
	do("key", "Return")
	expect.Eventually(t, "the editor shows the file", func() bool { return focusHolds("draft") })
	do("type", text)
	do("key", "ctrl+s")
	var saved []byte
	expect.Eventually(t, "the file is saved", func() bool {
		saved, _, _ = ann.fetch(path) // It is replaced as it is saved.
		return strings.HasSuffix(string(saved), "end\n")
	})
	expect.Same(t, string(saved), text)
}
