package e2e

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"net/http"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func picture(t *testing.T, mediaType string) *rig.ClipboardImage {
	t.Helper()
	var encoded bytes.Buffer
	if pixels := image.NewGray(image.Rect(0, 0, 30, 20)); mediaType == rig.PNG {
		assert.NilError(t, png.Encode(&encoded, pixels))
	} else {
		assert.NilError(t, jpeg.Encode(&encoded, pixels, nil))
	}
	return &rig.ClipboardImage{MediaType: mediaType, Content: encoded.Bytes()}
}

func TestADesktopsClipboardAndDrops(t *testing.T) {
	t.Parallel()
	fleet, _ := containerFleet(t)
	desktop := machine{expect.OK(fleet.Admin.OpenReady(t.Context(), schema.OpenRequest{Surface: rig.SurfaceComputer}, func(string) {})).In(t), fleet.Admin}
	ann, bob := desktop.lanesOf(t, "ann"), desktop.lanesOf(t, "bob")
	refusesCopy := func(l lanes, code rig.Code) {
		t.Helper()
		_, err := l.copy()
		expect.Code(t, err, code)
	}

	assert.NilError(t, ann.paste(rig.Clipboard{Text: "日本語"}))
	expect.Same(t, desktop.lastRow(t), "clipboard_write ok map[text_bytes:9]")
	refusesCopy(ann, rig.Forbidden)
	if left := time.Until(ann.permit(schema.ClipboardChange{FromRig: schema.TenMinutes}).FromRigUntil); left < 9*time.Minute || left > 10*time.Minute {
		t.Errorf("the permission lasts %v", left)
	}
	expect.Same(t, expect.OK(desktop.lanesOf(t, "ann").copy()).In(t), rig.Clipboard{Text: "日本語"})
	expect.Same(t, desktop.lastRow(t), "clipboard_read ok map[selection:clipboard text_bytes:9]")
	refusesCopy(bob, rig.Forbidden)
	expect.Same(t, bob.permit(schema.ClipboardChange{ToRig: schema.Deny, FromRig: schema.Always}), schema.ClipboardPermission{ToRig: schema.Deny, FromRig: schema.Always})
	expect.Code(t, bob.paste(rig.Clipboard{Text: "a"}), rig.Forbidden)

	largest := picture(t, rig.PNG)
	largest.Content = append(largest.Content, make([]byte, rig.MaxClipboardImageBytes-len(largest.Content))...)
	assert.NilError(t, ann.paste(rig.Clipboard{Image: largest}))
	if got := expect.OK(ann.copy()).In(t).Image; got == nil || !bytes.Equal(got.Content, largest.Content) {
		t.Error("the largest image did not come back")
	}
	largest.Content = append(largest.Content, 0)
	expect.Code(t, ann.paste(rig.Clipboard{Image: largest}), rig.TooLarge)
	expect.Code(t, ann.paste(rig.Clipboard{Text: strings.Repeat("a", rig.MaxClipboardTextBytes+1)}), rig.TooLarge)
	expect.Code(t, ann.paste(rig.Clipboard{Image: &rig.ClipboardImage{MediaType: rig.PNG, Content: []byte("<svg/>")}}), rig.Invalid)

	const path = "/home/rig/Drops/a b#é.txt"
	expect.Same(t, expect.OK(ann.drop(filePart("a b#é.txt", "a"))).In(t).Delivery, rig.ByClipboard)
	expect.Same(t, expect.OK(ann.copy()).In(t), rig.Clipboard{Text: path, Files: []string{path}})

	desktop.take(t, false)
	expect.Code(t, ann.paste(rig.Clipboard{Text: "a"}), rig.ControlHeld)
	expect.OK(ann.copy()).In(t)
	desktop.take(t, true)
	assert.NilError(t, desktop.lanesOf(t, "").paste(rig.Clipboard{Text: "password"}))
	refusesCopy(ann, rig.ControlHeld)
	desktop.handBack(t)
	expect.Same(t, expect.OK(ann.copy()).In(t), rig.Clipboard{})
	ann.permit(schema.ClipboardChange{FromRig: schema.Ask})
	refusesCopy(ann, rig.Forbidden)
}

const takeDrops = `addEventListener('dragover', (event) => event.preventDefault());
window.dropped = new Promise((done) => addEventListener('drop', async (event) => {
	event.preventDefault();
	const [file] = event.dataTransfer.files;
	done([event.isTrusted, event.clientX, event.clientY, file.name, await file.text()].join());
})); 1`

const startDownload = `Object.assign(document.body.appendChild(document.createElement('a')), {href: 'data:,report', download: 'report.txt'}).click()`

func TestABrowsersClipboardAndDrops(t *testing.T) {
	t.Parallel()
	fleet, _ := containerFleet(t)
	for engine, delivery := range map[rig.Engine]rig.Delivery{rig.Chromium: rig.ByDropEvent, rig.Firefox: rig.ByFolder, rig.WebKit: rig.ByFolder} {
		t.Run(string(engine), func(t *testing.T) {
			request := schema.OpenRequest{Surface: rig.SurfaceBrowser, Engine: engine}
			browser := machine{expect.OK(fleet.Admin.OpenReady(t.Context(), request, func(string) {})).In(t), fleet.Admin}
			defer func() { expect.OK(fleet.Admin.Close(t.Context(), browser.ID)).In(t) }()
			ann := browser.lanesOf(t, "ann")
			evaluate := func(script string) string {
				t.Helper()
				return expect.OK(browser.act(t, "evaluate", map[string]any{"expression": script})).In(t).Text
			}

			ann.permit(schema.ClipboardChange{FromRig: schema.Always})
			assert.NilError(t, ann.paste(rig.Clipboard{Text: "héllo"}))
			expect.Same(t, expect.OK(ann.copy()).In(t), rig.Clipboard{Text: "héllo"})
			for _, mediaType := range []string{rig.PNG, rig.JPEG} {
				err := ann.paste(rig.Clipboard{Image: picture(t, mediaType)})
				if engine == rig.Firefox {
					expect.Code(t, err, rig.Unsupported)
					continue
				}
				assert.NilError(t, err)
				copied := expect.OK(ann.copy()).In(t).Image
				if copied == nil || expect.OK(png.DecodeConfig(bytes.NewReader(copied.Content))).In(t).Width != 30 {
					t.Errorf("%s came back as %v", mediaType, copied)
				}
			}

			expect.OK(ann.drop(filePart("unwanted", "content"), fieldPart("x", "1"), fieldPart("y", "1"))).In(t)
			evaluate(takeDrops)
			expect.Same(t, expect.OK(ann.drop(fieldPart("x", "120"), filePart("a.txt", "content"), fieldPart("y", "80"))).In(t).Delivery, delivery)
			if delivery == rig.ByDropEvent {
				expect.Text(t, evaluate("dropped"), "true,120,80,a.txt,content")
				outside := expect.OK(ann.drop(filePart("b", ""), fieldPart("x", "9000"), fieldPart("y", "1"))).In(t)
				expect.Text(t, string(outside.Delivery)+": "+outside.Note, "folder: the drop is at")
			} else {
				expect.Text(t, expect.OK(ann.drop(filePart("b", ""), fieldPart("x", "1"), fieldPart("y", "1"))).In(t).Note, "cannot drop a file")
			}
			_, _, err := ann.fetch("/etc/passwd")
			expect.Code(t, err, rig.Forbidden)

			evaluate(startDownload)
			var downloads rig.DownloadsData
			expect.Eventually(t, "the download is listed", func() bool {
				assert.NilError(t, ann.call(http.MethodGet, ann.files, nil, &downloads))
				return len(downloads.Files) > 0 && downloads.InProgress == 0
			})
			content, _, err := ann.fetch(downloads.Files[0].Path)
			assert.NilError(t, err)
			expect.Same(t, string(content), "report")
			if tabs := expect.OK(browser.act(t, "tabs", nil)).In(t).Text; strings.Contains(tabs, "unwanted") {
				t.Errorf("a drop that the page left has a tab:\n%s", tabs)
			}
		})
	}
}
