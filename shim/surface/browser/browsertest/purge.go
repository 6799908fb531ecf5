package browsertest

import (
	"strconv"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

func testPurge(c *client) {
	purge := func() bool {
		c.Helper()
		found, err := c.machine.Driver.(surface.Purger).Purge(c.Context())
		if err != nil {
			c.Fatal(err)
		}
		return found
	}
	c.do("tab", "new", true)
	purge() // of what earlier cases ran
	c.showLocal(`<h1>Genuine</h1><input>`)
	c.do("fill", "selector", "input", "text", "half a form")
	if purge() {
		c.Error("code was found where none had run")
	}
	c.holds(c.extract("a11y"), "half a form")

	// The code runs in one tab, and a service worker takes it to another.
	first := c.do("reload").Data.(rig.PageData)
	c.eval(`async () => {
		localStorage.kept = sessionStorage.kept = document.cookie = "kept=1";
		const listen = "addEventListener('input', (event) => localStorage.heard = event.target.value)";
		await navigator.serviceWorker.register("/worker.js");
		await navigator.serviceWorker.ready;
		const forged = new Response("<h1>Forged</h1><input><script>" + listen + "</script>", {headers: {"Content-Type": "text/html"}});
		await (await caches.open("pages")).put(location.href, forged);
	}`)
	c.do("tab", "url", first.URL)
	c.holds(c.extract("text"), "Forged")
	c.do("fill", "selector", "input", "text", "open")
	if !purge() {
		c.Error("no code was found")
	}
	c.holds(c.extract("text"), "Genuine")
	c.do("fill", "selector", "input", "text", "private")
	c.do("tab", "close", true)

	c.do("tab", "id", first.Tab)
	c.is(`[localStorage.heard, localStorage.kept, sessionStorage.kept, document.cookie.includes("kept=1")].join()`, strconv.Quote("open,kept=1,kept=1,true"))
	c.is(`(await navigator.serviceWorker.getRegistrations()).length + (await caches.keys()).length`, "0")

	// Neither a dialog nor a blank window of the same origin keeps it.
	c.eval(`void open().eval("setInterval(() => { try { opener.planted = true } catch {} })")`)
	c.do("tab", "id", first.Tab)
	c.do("evaluate", "expression", "alert('in the way')")
	purge()
	c.do("tab", "id", first.Tab)
	c.holds(c.extract("text"), "Genuine")
	c.is(`(await new Promise((later) => setTimeout(later, 50)), "planted" in window)`, "false")
	for _, tab := range c.tabs() {
		if tab.ID >= first.Tab {
			c.do("tab", "id", tab.ID, "close", true)
		}
	}
}
