package browsertest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// reach tries an address from a page in two ways, and says which got an answer.
const reach = `<script>reach = (host) => Promise.all([
	fetch("http://" + host + "/probe", {mode: "no-cors"}).then(() => true, () => false),
	new Promise((done) => { const s = new WebSocket("ws://" + host + "/probe"); s.onopen = () => done(true); s.onerror = () => done(false) }),
])</script>`

func testEgress(c *client) {
	unlisted := fmt.Sprint(unlistedHost, ":", c.site.port)
	c.holds(c.refused("egress allowlist", "navigate", "url", "http://"+unlisted), unlistedHost)
	c.refused("egress allowlist", "navigate", "url", c.site.url(siteHost, "/redirect?to=http://"+unlisted))

	c.show(reach + `<a href="http://` + unlisted + `">Out</a>`)
	c.is(fmt.Sprintf("reach('%s:%d')", otherHost, c.site.port), "[true,false]")
	c.is("reach('"+unlisted+"')", "[false,false]")
	c.is(`new Promise((done) => {
		if (!window.RTCPeerConnection) return done([]);
		const found = [], peer = new RTCPeerConnection({iceServers: [
			{urls: ["stun:`+unlisted+`", "turn:`+unlisted+`?transport=tcp"], username: "u", credential: "c"}]});
		const end = () => { peer.close(); done(found.filter((c) => !c.includes("typ host"))) };
		peer.onicecandidate = (e) => e.candidate?.candidate ? found.push(e.candidate.candidate) : end();
		setTimeout(end, 1500);
		peer.createDataChannel("d");
		peer.setLocalDescription();
	})`, "[]")
	c.holds(said(c.do("click", "selector", "a")), "egress allowlist")

	if slices.ContainsFunc(c.site.resolver.Queries(), func(query string) bool { return strings.Contains(query, unlistedHost) }) {
		c.Errorf("the resolver was asked for %s", unlistedHost)
	}
	if seen := len(c.site.requests(unlistedHost, "/")) + len(c.site.requests(unlistedHost, "/probe")); seen > 0 {
		c.Errorf("the unlisted host got %d requests", seen)
	}
	for _, denial := range c.machine.Denied() {
		if denial.Name != unlistedHost {
			c.Errorf("the browser has traffic of its own: %+v", denial)
		}
	}
}

func testPrivatePorts(c *client) {
	c.showLocal(reach)
	c.is("reach(location.host)", "[true,false]")
	ports := append([]uint16{guest.Port}, c.setup.Ports...)
	for _, port := range ports {
		for _, host := range []string{"127.0.0.1", "localhost", "[::1]"} {
			c.is(fmt.Sprintf("reach('%s:%d')", host, port), "[false,false]")
		}
	}
	// An engine's unused automation port does not lead to the terminal's either.
	c.is("reach('localhost:9222')", "[false,false]")
	for _, port := range ports {
		c.refused("did not load", "navigate", "url", fmt.Sprintf("http://127.0.0.1:%d/json/version", port))
	}
	c.portsAreClosed()
}

// portsAreClosed wants the kernel itself to refuse the browser's user.
func (c *client) portsAreClosed() {
	for _, port := range append([]uint16{guest.Port}, c.setup.Ports...) {
		for _, host := range []string{"127.0.0.1", "::1", "::ffff:127.0.0.1"} {
			c.holds(string(c.shell(fmt.Sprintf(": </dev/tcp/%s/%d", host, port)).Stderr), "Permission denied")
		}
	}
}

func testLocalFiles(c *client) {
	const secret, file = "only-on-disk", "file://" + engine.StateDir + "/private.txt"
	c.shell("echo " + secret + " >" + strings.TrimPrefix(file, "file://"))
	look := func() {
		c.Helper()
		text, _ := c.try(c.Context(), "extract", "kind", "text")
		c.lacks(text.Text, secret)
	}
	for _, address := range []string{file, " FILE:///etc/passwd", "chrome://version", "view-source:" + file, "about:config", "javascript:1", "data:text/html,x"} {
		c.refused("http:// or https://", "navigate", "url", address)
		c.refused("http:// or https://", "tab", "url", address)
	}
	_, _ = c.try(c.Context(), "navigate", "url", c.site.url(siteHost, "/redirect?to="+url.QueryEscape(file)))
	look()

	c.show("Web")
	for _, chord := range []string{"Control+u", "Control+h", "Control+Shift+j", "F12"} {
		c.do("key", "key", chord)
	}
	if tabs := c.tabs(); len(tabs) != 1 || !strings.HasPrefix(tabs[0].URL, "http:") {
		c.Errorf("the browser's own shortcuts led to %+v", tabs)
	}

	// The home page is a file too, and closing the last tab leads there.
	for _, fromHome := range []bool{false, true} {
		for _, attempt := range []string{`location = "%s"`, `fetch("%s").then((r) => r.text())`, `document.body.innerHTML = '<iframe src="%s"></iframe>'`} {
			if c.show("Web"); fromHome {
				c.do("tab", "close", true)
			}
			result, _ := c.try(c.Context(), "evaluate", "expression", fmt.Sprintf(attempt, file))
			c.lacks(result.Text, secret)
			look()
		}
	}
	c.do("tab", "close", true)
	c.is("location.href", `"about:blank"`)
}

func testPageCrash(c *client, renderer string) {
	c.show("<button>Doomed</button>")
	var ids []string
	for line := range strings.Lines(string(c.shell("ps -ww -u " + guest.User + " -o pid=,args=").Stdout)) {
		if strings.Contains(line, renderer) {
			ids = append(ids, strings.Fields(line)[0])
		}
	}
	if len(ids) == 0 {
		c.Fatalf("no process has %q in its command line", renderer)
	}
	c.shell("kill -KILL " + strings.Join(ids, " "))
	c.recovers("crashed")
}

func testBrowserCrash(c *client) {
	c.show("<button>Doomed</button>")
	process, _, _ := strings.Cut(string(c.shell("cat "+engine.StateDir+"/launch").Stdout), " ")
	if err := c.machine.Guest.Kill(c.Context(), process); err != nil {
		c.Fatal(err)
	}
	c.recovers("restarted")
	c.trustsDevDomains()
}

func testHang(c *client) {
	// A blocked request hangs the page as a loop would, and spares the processor.
	c.show(`<button onclick="for (;;) try { const r = new XMLHttpRequest(); r.open('GET', '/stall', false); r.send() } catch {}">Hang</button>`)
	c.refused("stopped answering", "click", "selector", "button")
	c.holds(c.show("<title>Alive</title>").Text, "title: Alive")
}

// recovers wants the next click to fail and say why, and the rig to work again.
func (c *client) recovers(why string) {
	c.Helper()
	c.refused(why, "click", "selector", "button")
	c.holds(c.show("<title>Alive</title>").Text, "title: Alive")
	if tabs := c.tabs(); len(tabs) != 1 {
		c.Errorf("tabs = %+v, want one", tabs)
	}
}
