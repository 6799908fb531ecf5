package browsertest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

const (
	password = "c0rrect h&rse"
	report   = "id,total\n1,42\n"
)

func testHome(c *client) {
	c.holds(c.extract("text"), "This browser is ready")
	c.holds(c.do("tabs").Text, "1 (current): "+engine.HomeURL)
	c.refused("history has no such entry", "history", "delta", 1)
}

func testSignIn(c *client) {
	c.holds(c.do("navigate", "url", c.site.url(siteHost, "/sign-in")).Text, "title: Sign in")
	tree := c.extract("a11y")
	c.do("fill", "ref", c.ref(tree, `textbox "User"`), "text", "ada")
	c.do("fill", "selector", "[name=password]", "text", password)
	c.do("select", "ref", c.ref(tree, `combobox "Plan"`), "values", []string{"Professional"})
	c.do("click", "ref", c.ref(tree, `checkbox "I agree"`))
	result := c.do("click", "ref", c.ref(tree, `button "Enter"`), "screenshot", true)
	c.holds(result.Text, "title: Account")
	c.shows(result.Image, 600, 600, blue)
	c.holds(c.extract("text"), "session=ada/pro/on")
}

func testNavigation(c *client) {
	second := c.site.publish(`<title>Second</title><a href="#end">Down</a><p id=end>End`)
	c.show(`<title>First</title><a href="/redirect?to=` + second + `">Next</a>`)
	c.holds(c.do("click", "selector", "text=next").Text, "title: Second")
	c.holds(c.do("history").Text, "title: First")
	c.holds(c.do("history", "delta", 1).Text, "title: Second")
	c.refused("history has no such entry", "history", "delta", 5)

	for _, hard := range []bool{false, true} {
		before := len(c.site.requests(siteHost, second))
		c.do("reload", "hard", hard)
		seen := c.site.requests(siteHost, second)
		switch {
		case len(seen) != before+1:
			c.Errorf("reload made %d requests, want 1", len(seen)-before)
		case hard:
			c.holds(seen[before].Get("Cache-Control"), "no-cache")
		}
	}
	c.do("click", "selector", "a")
	c.is("location.hash", `"#end"`)
	c.holds(c.do("navigate", "url", c.site.url(siteHost, second+"#top")).Text, "#top")
	c.holds(c.do("navigate", "url", c.site.url(otherHost, "/absent")).Text, "title: Missing")
	c.holds(c.show(`<script>location.replace("`+second+`")</script>`).Text, "title: Second")
}

func testInterrupts(c *client) {
	c.show(`<title>Before</title><input autofocus>`)
	navigation := c.background(c.Context(), "navigate", "url", c.site.url(siteHost, "/never"))
	<-c.site.arrived
	c.do("stop_loading")
	c.holds(fmt.Sprint(<-navigation), "did not load")

	c.show(`<p>Here</p><textarea oninput="fetch('/typing')"></textarea>`)
	waiting := c.background(c.Context(), "wait_for", "selector", "#later", "timeout_ms", 30000)
	c.holds(c.extract("text"), "Here")
	c.do("screenshot")
	c.eval(`document.querySelector("p").id = "later"`)
	if err := <-waiting; err != nil {
		c.Errorf("wait_for: %v", err)
	}

	c.do("click", "selector", "textarea")
	ctx, cancel := context.WithCancel(c.Context())
	typing := c.background(ctx, "type", "text", strings.Repeat("x", 60000))
	c.eventually("true", func() string { return fmt.Sprint(len(c.site.requests(siteHost, "/typing")) > 0) })
	cancel()
	if err := <-typing; !errors.Is(err, context.Canceled) {
		c.Errorf("a cancelled type gave %v", err)
	}
	c.is(`document.querySelector("textarea").value.length < 5000`, "true")
}

func testDialogs(c *client) {
	c.show(`<button id=ask onclick="answer = confirm('Delete it?')">Ask</button>
		<button id=name onclick="answer = prompt('Name?', 'Ada')">Name</button>`)
	c.refused("no dialog", "dialog", "accept", true)
	c.holds(said(c.do("click", "selector", "#ask", "screenshot", true)), "confirm", rig.Fence("Delete it?"))
	c.refused("Delete it?", "extract")
	c.refused("dialog is open", "click", "selector", "#name")
	c.do("tabs")
	c.do("dialog", "accept", false)
	c.is("answer", "false")
	c.do("click", "selector", "#name")
	c.do("dialog", "accept", true, "text", "Grace")
	c.is("answer", `"Grace"`)
	c.do("click", "selector", "#name")
	c.do("dialog", "accept", true)
	c.is("answer", `"Ada"`)

	c.holds(said(c.show(`<script>alert("On load")</script>`)), "On load")
	c.holds(said(c.show(`<body onbeforeunload="return 'Stay'"><button>Touch</button>`)), "dismissed")
	c.do("click", "selector", "button")
	c.holds(c.show(`<title>Left</title>`).Text, "title: Left")
}

func (c *client) tabs() []rig.Tab { return c.do("tabs").Data.(rig.TabsData).Tabs }

func testTabs(c *client) {
	popup := c.site.publish(`<title>Popup</title><input><button onclick="opener.got = document.querySelector('input').value; window.close()">Done</button>`)
	first := c.show(`<title>Opener</title><button onclick="window.open('` + popup + `')">Open</button>`).Data.(rig.PageData).Tab
	c.holds(said(c.do("click", "selector", "button")), "opened tab")
	tabs := c.tabs()
	if len(tabs) != 2 || !tabs[0].Current {
		c.Fatalf("tabs = %+v, want the opener and its popup", tabs)
	}
	c.do("tab", "id", tabs[1].ID)
	c.do("fill", "selector", "input", "text", "token")
	c.is("[innerWidth, innerHeight]", "[1280,800]")
	c.do("click", "selector", "button")
	c.eventually(fmt.Sprint(first, " (current)"), func() string { return c.do("tabs").Text })
	c.is("got", `"token"`)

	c.holds(c.do("tab", "url", c.site.url(otherHost, "/sign-in")).Text, "title: Sign in")
	c.do("tab", "close", true)
	c.is("document.title", `"Opener"`)
	c.refused("no tab", "tab", "id", tabs[1].ID)
	c.do("tab", "close", true)
	if tabs = c.tabs(); len(tabs) != 1 || tabs[0].URL != engine.HomeURL {
		c.Errorf("after closing the last tab, tabs = %+v, want the home page", tabs)
	}
}

func testFiles(c *client) {
	// Chromium distrusts both a script and plain HTTP.
	c.show(`<a href=/report.sh>Report</a><input type=file hidden multiple onchange="picked = Promise.all([...files].map((f) => f.text()))">`)
	clicked := said(c.do("click", "selector", "a"))
	c.holds(clicked+said(c.do("downloads")), "report.sh")
	c.lacks(clicked, "navigated")
	c.do("navigate", "url", c.site.url(siteHost, "/report.csv"))
	c.eventually("2 downloaded", func() string { return c.do("downloads").Text })
	file := c.do("downloads").Data.(rig.DownloadsData).Files[0]
	var content strings.Builder
	if _, err := c.machine.Guest.ReadFile(c.Context(), guest.ReadRequest{Path: file.Path}, &content); err != nil || content.String() != report {
		c.Errorf("read %s: %q, %v", file.Path, content.String(), err)
	}

	c.shell("printf dropped >" + engine.DropDir + "/note.txt")
	c.do("upload", "selector", "input", "paths", []string{"note.txt", file.Path})
	c.is("picked", fmt.Sprintf(`["dropped",%q]`, report))
	c.refused("paths[0] is not a file", "upload", "selector", "input", "paths", []string{"absent"})
	c.refused("must be a file in", "upload", "selector", "input", "paths", []string{"../../etc/passwd"})
	c.refused("not a file input", "upload", "selector", "a", "paths", []string{"note.txt"})

	c.show(`<a href=/report.csv download></a><button onclick="setTimeout(() => previousSibling.click(), 700)">Export</button>`)
	c.do("click", "selector", "button")
	c.holds(c.do("downloads", "timeout_ms", 30000).Text, "3 downloaded")
}
