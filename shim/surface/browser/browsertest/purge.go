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
	spared := c.show(`<input>`).Data.(rig.PageData).Tab
	c.do("fill", "selector", "input", "text", "half a form")
	if purge() {
		c.Error("code was found where none had run")
	}

	c.do("tab", "new", true)
	c.showLocal(`<h1>Genuine</h1><input>`)
	c.eval(`async () => {
		localStorage.kept = sessionStorage.kept = document.cookie = "kept=1";
		const listen = "addEventListener('input', (event) => localStorage.heard = event.target.value)";
		await navigator.serviceWorker.register("/worker.js");
		await navigator.serviceWorker.ready;
		const forged = new Response("<h1>Forged</h1><input><script>" + listen + "</script>", {headers: {"Content-Type": "text/html"}});
		await (await caches.open("pages")).put(location.href, forged);
	}`)
	c.do("reload")
	c.holds(c.extract("text"), "Forged")
	c.do("fill", "selector", "input", "text", "open")
	c.is("localStorage.heard", `"open"`)
	c.do("evaluate", "expression", "alert('in the way')")

	if !purge() {
		c.Error("no code was found")
	}
	c.holds(c.extract("text"), "Genuine")
	c.do("fill", "selector", "input", "text", "private")
	c.is(`[localStorage.heard, localStorage.kept, sessionStorage.kept, document.cookie.includes("kept=1")].join()`, strconv.Quote("open,kept=1,kept=1,true"))
	c.is(`(await navigator.serviceWorker.getRegistrations()).length + (await caches.keys()).length`, "0")
	c.do("tab", "close", true)
	c.do("tab", "id", spared)
	c.is("document.querySelector('input').value", `"half a form"`)
	c.do("tab", "close", true)
}
