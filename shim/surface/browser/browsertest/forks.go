package browsertest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
)

const orderPage = `<title>Order</title><form action=/account><input name=item><input name=colour><button>Order</button></form>
<p>Your password is ` + password

func (c *client) capture() *machine.Capture {
	started := time.Now()
	capture, err := c.machine.Capture(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { _ = capture.Close() })
	bytes, _ := capture.Memory()
	c.Logf("a capture took %v and holds %d MB", time.Since(started), bytes>>20)
	return capture
}

func (c *client) fork(t *testing.T, capture *machine.Capture) *client {
	started := time.Now()
	m, err := capture.Fork(t.Context(), func(*egressdns.Gate) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Destroy() })
	t.Logf("a fork started in %v", time.Since(started))
	child := &client{T: t, fleet: c.fleet, machine: m}
	child.allow()
	return child
}

// handshakeAside is firstHandshake in the first of two tabs, and ends in the second.
func (c *client) handshakeAside() map[string]string {
	open := c.tabs()
	c.do("tab", "id", open[0].ID)
	defer c.do("tab", "id", open[1].ID)
	return c.firstHandshake()
}

// testForks has a browser that is signed in and its copy finish one form, each in its
// own way. No two copies draw the same random numbers.
func testForks(c *client) {
	testSignIn(c)
	c.do("tab", "url", c.site.url(siteHost, c.site.publish(orderPage)))
	c.do("set_viewport", "width", 900, "height", 700)
	c.do("fill", "selector", "[name=item]", "text", "kettle")
	// Using the generators first gives them a state to inherit. WebKit's for TLS
	// lasts only as long as an idle thread, so little else comes before the capture.
	c.handshakeAside()
	const random = "crypto.getRandomValues(new Uint32Array(4)).join()"
	// The odd sizes leave a generator that works in blocks with most of one unused.
	c.eval("[31, 31, 2].map((size) => crypto.getRandomValues(new Uint8Array(size))) + Math.random()")
	ref, tabs, capture := c.ref(c.extract("a11y"), `button "Order"`), c.tabs(), c.capture()

	seen := map[string]bool{}
	draw := func(c *client) {
		// The first tab shows an error page, whose title comes late.
		if now := c.tabs(); !slices.Equal(now, tabs) {
			c.Errorf("tabs = %+v, want %+v", now, tabs)
		}
		c.holds(c.do("tabs").Text, `"Order"`)
		drawn, plain := c.eval(random), c.eval("Math.random()")
		values := c.handshakeAside()
		values["crypto.getRandomValues"], values["Math.random"] = drawn, plain
		values["Math.random of a new document"] = c.eval(`document.body.appendChild(document.createElement("iframe")).contentWindow.Math.random()`)
		for name, value := range values {
			if seen[value] {
				c.Errorf("two forks have the %s %.80s", name, value)
			}
			seen[value] = true
		}
	}
	finish := func(c *client, colour string) {
		c.is("[innerWidth, innerHeight]", "[900,700]")
		c.holds(c.extract("text"), "Your password is [hidden]")
		c.do("fill", "selector", "[name=colour]", "text", colour)
		c.do("click", "selector", "button")
		c.is("location.search", `"?item=kettle&colour=`+colour+`"`)
		c.holds(c.extract("text"), "session=ada/pro/on")
	}
	for i := range 2 {
		c.Run(fmt.Sprint("fork-", i), func(t *testing.T) {
			child := c.fork(t, capture)
			child.refused("extract", "click", "ref", ref)
			if draw(child); i == 0 {
				finish(child, "red")
			}
		})
	}
	draw(c)
	finish(c, "blue")

	c.show(`<button onclick="answer = confirm('Delete it?')">Ask</button>`)
	c.do("click", "selector", "button")
	if _, err := c.machine.Capture(c.Context()); !rig.HasCode(err, rig.ActionFailed) {
		c.Errorf("a capture with a dialog open gave %v", err)
	}
	c.do("dialog", "accept", true)
	c.is("answer", "true")
}
