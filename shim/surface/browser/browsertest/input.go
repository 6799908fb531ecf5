package browsertest

import (
	"fmt"
	"strings"

	"github.com/rigs/rigs/shim/rig"
)

// recorder logs trusted events of the given types.
func recorder(types, describe string) string {
	return fmt.Sprintf(`<script>log = []; for (const type of %q.split(" "))
		addEventListener(type, (e) => { if (e.isTrusted) log.push(%s); if (type == "contextmenu") e.preventDefault() })</script>`, types, describe)
}

const takeLog = `log.splice(0).join(" ")`

func testMouse(c *client) {
	c.show(`<button style="user-select:none;position:fixed;left:100px;top:100px;width:100px;height:40px">Go</button>` +
		recorder("mousedown mouseup dblclick", "`${type}:${e.button}@${e.clientX},${e.clientY}${e.shiftKey ? '+shift' : ''}`"))
	c.do("click", "selector", "button")
	c.is(takeLog, `"mousedown:0@150,120 mouseup:0@150,120"`)
	c.do("click", "coordinate", []int{300, 300}, "button", "right")
	c.holds(c.eval(takeLog), "mousedown:2@300,300")
	c.do("click", "coordinate", map[string]string{"x": "400", "y": "50"}, "click_count", 2, "modifiers", []string{"shift"})
	c.holds(c.eval(takeLog), "dblclick:0@400,50+shift")
	c.do("mouse_move", "selector", "button")
	c.is(`document.querySelector("button").matches(":hover")`, "true")
	c.do("left_mouse_down")
	c.do("mouse_move", "coordinate", []int{500, 400})
	c.do("left_mouse_up")
	c.is(takeLog, `"mousedown:0@150,120 mouseup:0@500,400"`)
	c.refused("outside the 1280×800 viewport", "click", "coordinate", []int{1280, 10})
}

func testDrag(c *client) {
	c.show(recorder("mousedown mouseup", "`${type}@${e.clientX},${e.clientY}`"))
	c.do("drag", "start_coordinate", []int{10, 20}, "coordinate", []int{300, 200})
	c.is(takeLog, `"mousedown@10,20 mouseup@300,200"`)

	c.show(`<body style="margin:0"><div draggable=true style="height:100px" ondragstart="event.dataTransfer.setData('text/plain', 'card')">Card</div>
		<div style="height:300px" ondragenter="return false" ondragover="return false"
			ondrop="id = event.dataTransfer.getData('text/plain'); return false">Lane</div>`)
	c.do("drag", "start_coordinate", []int{200, 50}, "coordinate", []int{400, 350})
	c.do("wait_for", "selector", "#card")
}

func testScroll(c *client) {
	c.show(`<div id=box style="width:200px;height:100px;overflow:auto"><p style="height:900px">Box</div>
		<p style="height:5000px;width:3000px"></p><button onclick="this.id = 'reached'">Far</button>`)
	c.do("scroll", "selector", "#box", "dy", 120)
	c.is("[box.scrollTop, scrollY]", "[120,0]")
	c.holds(c.do("scroll").Text, "at (0, 400)")
	c.holds(c.do("scroll", "dx", 150).Text, "at (150, 400)")
	c.do("click", "selector", "button")
	c.do("wait_for", "selector", "#reached")
}

func testKeyboard(c *client) {
	c.show(`<textarea id=area></textarea><input id=next>` + recorder("keydown", "(e.ctrlKey ? '^' : '') + e.key"))
	c.do("click", "selector", "#area")
	c.do("type", "text", "Hi, 测试 Việt 😀\r\nend")
	c.is("area.value", `"Hi, 测试 Việt 😀\nend"`)
	c.holds(c.eval(takeLog), "H i ,", "Enter e n d")
	c.do("key", "key", "backspace", "repeat", 2)
	c.is("area.value.slice(-2)", `"\ne"`)
	c.do("key", "key", "ctrl+A")
	c.do("key", "key", "b", "modifiers", []string{"Shift"})
	c.is("area.value", `"B"`)
	c.holds(c.eval(takeLog), "^a")
	c.do("key", "key", "Tab")
	c.is("document.activeElement.id", `"next"`)
}

// controlledInput is an input as React keeps one: a value set through the
// element's own property is not news, and anything but the state is undone.
const controlledInput = `<input id=controlled><script>
	state = "old"; let tracked = controlled.value = state;
	const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
	Object.defineProperty(controlled, "value", {get: native.get, set(v) { native.set.call(this, tracked = v) }});
	controlled.addEventListener("input", () => { if (controlled.value != tracked) state = controlled.value; controlled.value = state });
</script>`

func testFields(c *client) {
	c.show(controlledInput + `<div id=rich contenteditable>Old <b>text</b></div><input id=day type=date><input id=short maxlength=3>
		<select id=many multiple onchange="changed = true"><option>A<option>B<option>C</select>
		<form onsubmit="sent = q.value; return false"><input id=q></form>`)
	c.do("fill", "selector", "#controlled", "text", "new 😀")
	c.is("state", `"new 😀"`)
	c.do("fill", "selector", "#controlled", "text", "")
	c.is("state", `""`)
	c.do("fill", "selector", "#rich", "text", "Fresh")
	c.is("rich.textContent", `"Fresh"`)
	c.do("fill", "selector", "#day", "text", "2031-04-05")
	c.is("day.value", `"2031-04-05"`)
	c.refused("YYYY-MM-DD", "fill", "selector", "#day", "text", "5 April")
	c.refused("longer than", "fill", "selector", "#short", "text", "four")
	c.do("select", "selector", "#many", "values", []string{"a", "C"})
	c.is("[changed, ...[...many.selectedOptions].map((o) => o.value)]", `[true,"A","C"]`)
	c.refused("no option", "select", "selector", "#many", "values", []string{"Z"}, "timeout_ms", 100)
	c.do("fill", "selector", "#q", "text", "query", "submit", true)
	c.is("sent", `"query"`)
}

func testNotes(c *client) {
	c.show(`<body style="margin:0"><select style="width:200px;height:50px"><option>A</select><iframe style="position:fixed;left:300px;top:0"></iframe>`)
	noted := func(want bool, words string, result rig.Result) {
		c.Helper()
		if strings.Contains(said(result), words) != want {
			c.Errorf("notes = %q, want %q there: %v", result.Notes, words, want)
		}
	}
	noted(true, "No field had the focus", c.do("type", "text", "x"))
	noted(c.setup.Limits.NoFrameDrag, "within one frame", c.do("drag", "start_coordinate", []int{250, 20}, "coordinate", []int{350, 20}))
	for _, target := range [][]any{{"selector", "select"}, {"coordinate", []int{20, 20}}} {
		noted(c.setup.Limits.NoSelectMenu, "does not open", c.do("click", target...))
		c.do("key", "key", "Escape")
	}
}

func testRefusals(c *client) {
	c.show(`<script>hit = false</script><p style="position:relative"><button id=shy onpointermove="trap.hidden = false">Shy</button>
		<button id=trap hidden onclick="hit = true" style="position:absolute;inset:-5px">Delete</button>`)
	c.refused(`id="trap"`, "click", "selector", "#shy")
	c.is("hit", "false")
	c.do("click", "selector", "#trap")
	c.is("hit", "true")

	c.show(`<body onclick="clicked = true"><script>clicked = false</script><button class=twin>A</button><button class=twin>B</button>
		<button id=off disabled>Off</button><button id=gone hidden>Gone</button><input id=fixed readonly>
		<p style="position:relative"><button id=under>Under</button><input id=veiled><span id=veil style="position:absolute;inset:-5px"></span>`)
	for selector, why := range map[string]string{
		"#absent": "no element matches", ".twin": "several elements", "#off": "disabled",
		"#gone": "not visible", "#under": `covered by another`, "a[": "valid CSS",
	} {
		c.refused(why, "click", "selector", selector, "timeout_ms", 100)
	}
	c.refused(`<span id="veil">`, "fill", "selector", "#veiled", "text", "x", "timeout_ms", 100)
	c.refused("read-only", "fill", "selector", "#fixed", "text", "x", "timeout_ms", 100)
	c.refused("not a text field", "fill", "selector", "#off", "text", "x")
	c.refused("no extract has given", "click", "ref", "e99999999")
	c.is("clicked", "false")
}

func testWaiting(c *client) {
	c.show(`<button id=start onclick="setTimeout(() => { late.hidden = false; setTimeout(() => late.disabled = false, 200) }, 200)">Start</button>
		<button id=late hidden disabled onclick="this.remove()">Late</button>`)
	c.do("wait_for", "selector", "#late", "state", "attached")
	c.refused("timed out", "wait_for", "selector", "#late", "timeout_ms", 100)
	c.do("click", "selector", "#start")
	c.do("click", "selector", "#late")
	c.do("wait_for", "selector", "#late", "state", "hidden")

	next := c.site.publish("<h1>Arrived</h1>")
	c.show(`<script>setTimeout(() => location = "` + next + `", 200)</script>`)
	c.do("wait_for", "selector", "text=Arrived")
}

func testFrames(c *client) {
	inner := c.site.publish(`<p style="height:900px"></p><button onclick="textContent = 'Paid ' + card.value">Pay</button><input id=card aria-label=Card>`)
	middle := c.site.publish(`<iframe style="margin:30px;border:9px solid" src="` + inner + `"></iframe>`)
	c.show(`<div id=host></div><script>host.attachShadow({mode: "open"}).innerHTML = "<label>Coupon <input id=coupon></label>"</script>
		<p style="height:1200px"></p><iframe width=500 height=300 style="padding:20px" src="` + c.site.url(otherHost, middle) + `"></iframe>`)
	c.do("wait_for", "selector", "#card")
	tree := c.extract("a11y")
	c.do("fill", "ref", c.ref(tree, `textbox "Coupon"`), "text", "SAVE")
	c.is("host.shadowRoot.querySelector('input').value", `"SAVE"`)
	c.do("fill", "ref", c.ref(tree, `textbox "Card"`), "text", "42")
	c.do("click", "ref", c.ref(tree, `button "Pay"`))
	c.holds(c.extract("text"), "Coupon", "Paid 42")

	c.do("fill", "selector", "#coupon", "text", "MORE")
	c.do("fill", "selector", "#card", "text", "43")
	c.do("click", "selector", "text=Paid")
	c.holds(c.extract("a11y"), "Paid 43", ": MORE")
	c.eval(`document.body.insertAdjacentHTML("beforeend", "<div id=veil style='position:fixed;inset:0'></div>")`)
	c.refused("veil", "click", "selector", "text=Paid", "timeout_ms", 100)
}

func testRefs(c *client) {
	const page = `<button onclick="this.remove()">Once</button><button>Stay</button>`
	c.show(page)
	tree := c.extract("a11y")
	once, stay := c.ref(tree, `button "Once"`), c.ref(tree, `button "Stay"`)
	c.do("click", "ref", once)
	c.refused("stale", "click", "ref", once)
	if again := c.ref(c.extract("a11y"), `button "Stay"`); again != stay {
		c.Errorf("an element's ref changed from %s to %s", stay, again)
	}
	for _, host := range []string{siteHost, otherHost} {
		c.do("navigate", "url", c.site.url(host, c.site.publish(page)))
		c.lacks(c.extract("a11y"), "[ref="+once+"]", "[ref="+stay+"]")
		c.refused("stale", "click", "ref", stay)
	}
}
