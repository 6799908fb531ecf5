package browsertest

import (
	"context"
	"strconv"
	"time"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

func testTakeoverOfABusyPage(c *client) {
	const busy = 8 * time.Second
	c.show(`<input autofocus onkeydown="this.onkeydown = null; navigator.sendBeacon('/busy');
		for (const end = Date.now() + ` + strconv.FormatInt(busy.Milliseconds(), 10) + `; Date.now() < end;);">`)
	c.do("click", "selector", "input")
	ctx, takeOver := context.WithCancelCause(c.Context())
	started := time.Now()
	ended := c.background(ctx, "type", "text", "abcdef")
	c.eventually("1", func() string { return strconv.Itoa(len(c.site.requests(siteHost, "/busy"))) })
	takeOver(rig.Errorf(rig.ControlHeld, "taken"))
	err := <-ended
	if took := time.Since(started); took < busy {
		c.Errorf("the action ended (%v) after %v, with keys still on their way to the page", err, took)
	}
	c.is("document.querySelector('input').value", `"a"`)
}

func testPrivateClipboard(c *client) {
	const secret = "correct horse"
	forget := c.machine.Driver.(surface.Forgetter).Forget
	copySecret := func() {
		c.show(`<title>Insecure</title><input value="` + secret + `">`)
		c.do("click", "selector", "input")
		c.do("key", "key", "a", "modifiers", "Control")
		c.do("key", "key", "x", "modifiers", "Control")
	}
	paste := func(want string) {
		c.Helper()
		c.do("key", "key", "v", "modifiers", "Control")
		c.is("document.querySelector('input').value", strconv.Quote(want))
	}
	copySecret()
	paste(secret)

	copySecret()
	tabs := c.do("tabs").Text
	if err := forget(c.Context()); err != nil {
		c.Fatal(err)
	}
	paste("")
	if after := c.do("tabs").Text; after != tabs {
		c.Errorf("tabs = %s, want %s", after, tabs)
	}

	copySecret()
	c.do("evaluate", "expression", "alert('in the way')")
	if forget(c.Context()) == nil {
		c.Error("the clipboard was said to be empty behind a dialog")
	}
	c.do("dialog", "accept", true)
	paste("")
}
