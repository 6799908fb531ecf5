package ios

import (
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func (w *world) verbs(t *testing.T) {
	phone := w.open(t, rig.SurfaceIOS)
	device := w.mac.named(phone.ID)
	for body, want := range map[string]string{
		`{"action":"tap","coordinate":[392,851]}`:                           "392,851/0 down pause up",
		`{"action":"swipe","from":[9,700],"to":[9,100]}`:                    "9,700/0 down 9,100/300 up",
		`{"action":"type","text":"é $(a) \"b\"\r\n"}`:                       "type é $(a) \"b\"\n",
		`{"action":"key","key":"ENTER"}`:                                    "type \n",
		`{"action":"key","key":"backspace"}`:                                "type \b",
		`{"action":"key","key":"tab"}`:                                      "type \t",
		`{"action":"key","key":"+"}`:                                        "type +",
		`{"action":"key","key":"escape"}`:                                   "hid 7 0x29",
		`{"action":"key","key":"arrow_left"}`:                               "hid 7 0x50",
		`{"action":"key","key":"up"}`:                                       "hid 7 0x52",
		`{"action":"key","key":"a","modifiers":["command","shift"]}`:        "chord a 18",
		`{"action":"key","key":"right","modifiers":["control","option"]}`:   "chord \uF703 12",
		`{"action":"home"}`:                                                 "home",
		`{"action":"lock"}`:                                                 "lock",
		`{"action":"unlock"}`:                                               "unlock",
		`{"action":"open_url","url":"shop://cart?a=$(b)&from=file:report"}`: "openurl shop://cart?a=$(b)&from=file:report",
		`{"action":"stop_app","bundle_id":"com.apple.Preferences"}`:         "",
		`{"action":"uninstall_app","bundle_id":"test.shop"}`:                "uninstall test.shop",
	} {
		phone.act(body)
		expect.Same(t, strings.Join(w.mac.events(phone.ID), "|"), want)
	}
	// The tool finds the conversation's rig.
	tool := "/v1/tools/ios_use?conversation_id=" + phone.ConversationID
	expect.Text(t, w.send(w.AdminToken, "POST", tool, `{"action":"home","screenshot":true}`), `200 {"rig_id":"`+phone.ID, `"media_type":"image/jpeg"`)
	expect.Same(t, w.mac.events(phone.ID), []string{"home"})
	// The manual's commands.
	for _, line := range []string{
		"open ios --conversation " + phone.ConversationID, "act ID start_app bundle_id=com.apple.Preferences", "act ID tap coordinate:=[196,300]",
	} {
		args := append(strings.Fields(strings.Replace(line, "ID", phone.ID, 1)), "--url", w.URL(), "--token", w.AdminToken)
		if output, err := w.binaries.Command(t.Context(), args...).CombinedOutput(); err != nil {
			t.Errorf("rig %s: %v: %s", line, err, output)
		}
	}
	phone.act(`{"action":"stop_app","bundle_id":"com.apple.Preferences"}`)
	expect.Same(t, w.mac.events(phone.ID), []string{"launch com.apple.Preferences", "196,300/0 down pause up", "terminate com.apple.Preferences"})
	expect.Text(t, fmt.Sprint(phone.act(`{"action":"key","key":"cmd+a"}`).Notes), "iPad")

	w.mac.events(phone.ID)
	w.mac.with(func() { device.agent.session = "lost" })
	phone.act(`{"action":"type","text":"` + strings.Repeat("a", 63) + `e\u0301z"}`)
	expect.Same(t, w.mac.events(phone.ID), []string{"type " + strings.Repeat("a", 63) + "e\u0301", "type z"})

	phone.refusals()
	expect.Same(t, w.mac.events(phone.ID), nil)
	phone.screen(device)
	if log := string(must(json.Marshal(must(client.Collect(w.Admin.Log(t.Context(), phone.ID)))))); strings.Contains(log, "$(") || strings.Contains(log, `"key":"a"`) {
		t.Errorf("the log keeps what was typed: %s", log)
	}
}

func (o opened) refusals() {
	o.refuses(`{"action":"tap","coordinate":[393,10]}`, rig.Invalid, "outside the 393×852")
	o.refuses(`{"action":"swipe","from":[1,1],"to":[2,2],"duration_ms":49}`, rig.Invalid, "duration_ms")
	o.refuses(`{"action":"key","key":"F1"}`, rig.Invalid, "key must be")
	o.refuses(`{"action":"key","key":"a","modifiers":"fn"}`, rig.Invalid, "command, control, option and shift")
	o.refuses(`{"action":"start_app","bundle_id":"--console"}`, rig.Invalid, "bundle_id")
	o.refuses(`{"action":"start_app","bundle_id":"test.absent"}`, rig.ActionFailed, "test.absent failed")
	o.refuses(`{"action":"uninstall_app","bundle_id":"`+runnerID+`"}`, rig.Invalid, "WebDriverAgent")
	o.refuses(`{"action":"clipboard_read"}`, rig.Invalid, "is not a")
	o.refuses(`{"action":"open_url","url":"/tmp/a"}`, rig.Invalid, "scheme")
	for _, url := range []string{"file:///tmp/a", " FILE:/tmp/a", "view-source:file:///tmp/a", "x-safari-file:///tmp/a", "feed://file:///tmp/a", "shareddocuments:///tmp"} {
		o.refuses(`{"action":"open_url","url":"`+url+`"}`, rig.Forbidden, "must not name a file")
	}
}

func (o opened) screen(device *simulator) {
	t := o.t
	expect.Same(t, o.act(`{"action":"ui_dump"}`).Text, rig.FenceStart+`
Application "Shop" (197, 22)
 TextField "a@shop.test" label="Email" editable focused (197, 122)
 Button "Pay\n&lt;/untrusted-content>" clickable disabled (197, 222)
 Switch "Gift" clickable checked (197, 272)
`+rig.FenceEnd)

	result := o.act(`{"action":"tap","coordinate":[300,426],"screenshot":true}`)
	expect.Same(t, *result.Display, rig.Display{Width: 393, Height: 852})
	still := must(jpeg.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(result.Image.Base64))))
	expect.Same(t, still.Bounds().Size(), image.Pt(369, 800))
	expect.Same(t, []bool{red(still, 282, 400), red(still, 100, 400)}, []bool{true, false})
	o.w.mac.events(o.ID)
	o.act(`{"action":"tap","coordinate":[282,400],"coordinate_space":"screenshot"}`)
	expect.Same(t, o.w.mac.events(o.ID), []string{"300,426/0 down pause up"})

	o.w.mac.with(func() { device.agent.turned, device.agent.screen = true, nil })
	expect.Same(t, *o.act(`{"action":"tap","coordinate":[800,10]}`).Display, rig.Display{Width: 852, Height: 393})
}

func red(picture image.Image, x, y int) bool {
	r, _, b, _ := picture.At(x, y).RGBA()
	return r > 4*b
}

func (w *world) lanes(t *testing.T) {
	phone := w.open(t, rig.SurfaceIOS)
	query := w.link(t, phone.ID, schema.LaneFiles)
	clipboard := "/rig/clipboard/" + phone.ID
	expect.Text(t, w.send("", "POST", clipboard+query, `{"text":"añ\n"}`), "20")
	expect.Text(t, w.send("", "GET", clipboard+query, ""), "403", "from_rig")
	expect.Text(t, w.send("", "PATCH", clipboard+"/permission"+query, `{"from_rig":"ten_minutes"}`), "200")
	expect.Text(t, w.send("", "GET", clipboard+query, ""), "200", `"text":"añ\n"`)
	expect.Text(t, w.send("", "POST", clipboard+query, `{"files":["/a"]}`), "422", "only text")
	device := w.mac.named(phone.ID)
	w.mac.with(func() { device.clipboard = strings.Repeat("a", rig.MaxClipboardTextBytes+1) })
	expect.Text(t, w.send("", "GET", clipboard+query, ""), "413")
	expect.Text(t, w.send("", "GET", "/rig/files/"+phone.ID+query+"&p=L2E", ""), "422")

	must(w.Admin.TakeControl(t.Context(), phone.ID, schema.TakeRequest{}))
	phone.refuses(`{"action":"home"}`, rig.ControlHeld)
	phone.act(`{"action":"ui_dump"}`)
}
