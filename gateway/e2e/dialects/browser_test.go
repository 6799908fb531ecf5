package dialects

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3/responses"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const shopPage = `<!doctype html><title>The "shop"</title><link rel=icon href=data:,><body style="height:4000px;user-select:none"><h1>Shop</h1>
<input type=search aria-label=Products><select aria-label=Size><option>Small<option>Large</select><input type=number aria-label=Count>
<label><input type=checkbox> Gift</label><input type=file aria-label=Note><a href=/note.txt download>Get a note</a>
<button>Add to cart</button><button onclick="said = confirm('Sure?')">Remove</button>
<button style="position:absolute;top:3000px">Far away</button><script>
var seen = [], said;
for (const type of ["mousedown", "mouseup", "keydown", "keyup"]) addEventListener(type, (e) => seen.push((type.endsWith("down") ? "+" : "-") +
	(e.key ?? e.button + "@" + e.clientX + "," + e.clientY + (e.shiftKey ? "S" : ""))));
addEventListener("contextmenu", (e) => e.preventDefault());
console.log("loaded");
</script>`

func browser(name string, input any) toolUse { return member("browser", name, input) }

func point(x, y int64) anthropic.BrowserCoordinateTarget {
	return anthropic.BrowserCoordinateTarget{X: x, Y: y}
}

func at(x, y int64) anthropic.BrowserClickTargetUnion {
	return anthropic.BrowserClickTargetUnion{Type: "coordinate", X: x, Y: y}
}

func (a agent) script(text string) string {
	a.Helper()
	return textOf(a.use(browser("javascript_exec", anthropic.BrowserJavascriptExecInput{Text: text})))
}

// pageSaw is witness.saw for the shop, whose buttons count from 0.
func (a agent) pageSaw(want ...string) {
	a.Helper()
	expect.Text(a.T, a.script(`seen.splice(0).join(" ")`), `"`+strings.Join(want, " ")+`"`)
}

var refPattern = regexp.MustCompile(`\[(ref_\d+)\]`)

// find gives the best match.
func (a agent) find(query string) anthropic.BrowserRefTarget {
	a.Helper()
	found := textOf(a.use(browser("find", anthropic.BrowserFindInput{Query: query})))
	match := refPattern.FindStringSubmatch(found)
	if match == nil {
		a.Fatalf("%s found %s", query, found)
	}
	return anthropic.BrowserRefTarget{Ref: match[1]}
}

func (a agent) element(query string) anthropic.BrowserClickTargetUnion {
	return anthropic.BrowserClickTargetUnion{Type: "ref", Ref: a.find(query).Ref}
}

func testBrowser(t *testing.T, up *stack.Up) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/note.txt" {
			fmt.Fprint(w, "Thanks.")
			return
		}
		fmt.Fprint(w, shopPage)
	}))
	defer server.Close()
	site := strings.Replace(server.URL, "127.0.0.1", siteHost, 1)
	a := open(t, up, schema.OpenRequest{Surface: rig.SurfaceBrowser, Egress: &schema.Egress{Allow: []string{strings.TrimPrefix(site, "http://")}}})
	a.act("set_viewport", object{"width": 1920, "height": 1080})
	for _, c := range []struct {
		name string
		test func(agent)
	}{{"pointer", testPointer}, {"reading", testReading}, {"forms", testForms}, {"tabs", testTabs}, {"openai", testOpenAIInAPage}} {
		a.run(c.name, func(a agent) {
			a.use(browser("navigate", anthropic.BrowserNavigateInput{URL: site + "/" + c.name}))
			c.test(a)
		})
	}
}

func testPointer(a agent) {
	a.turn(
		browser("left_click", anthropic.BrowserLeftClickInput{Target: at(1000, 400), Modifiers: "shift"}),
		browser("right_click", anthropic.BrowserRightClickInput{Target: at(200, 400)}),
		browser("middle_click", anthropic.BrowserMiddleClickInput{Target: at(200, 400)}),
		browser("double_click", anthropic.BrowserDoubleClickInput{Target: at(400, 400)}),
		browser("triple_click", anthropic.BrowserTripleClickInput{Target: at(600, 410)}),
		browser("left_click_drag", anthropic.BrowserLeftClickDragInput{From: point(200, 200), Target: point(400, 200)}),
		browser("left_mouse_down", anthropic.BrowserLeftMouseDownInput{Target: point(600, 200)}),
		browser("mouse_move", anthropic.BrowserMouseMoveInput{Target: point(700, 200)}),
		browser("left_mouse_up", anthropic.BrowserLeftMouseUpInput{Target: point(800, 200)}),
		browser("key", anthropic.BrowserKeyInput{Text: "BackSpace minus", Repeat: 2}),
		browser("hold_key", anthropic.BrowserHoldKeyInput{Text: "ctrl+b", Duration: 0.05}),
		browser("wait", anthropic.BrowserWaitInput{Duration: 0.01, TabID: "1"}),
	)
	a.pageSaw("+Shift", clicks(0, "1500,600S", 1), "-Shift", clicks(2, "300,600", 1), clicks(1, "300,600", 1), clicks(0, "600,600", 2), clicks(0, "900,615", 3),
		"+0@300,300 -0@600,300 +0@900,300 -0@1200,300 +Backspace -Backspace +- -- +Backspace -Backspace +- -- +Control +b -b -Control")
	a.use(browser("hover", anthropic.BrowserHoverInput{Target: a.element("add to cart button")}))
	expect.Text(a.T, a.script(`document.querySelector("button:hover").textContent`), "Add to cart")
	a.use(browser("scroll", anthropic.BrowserScrollInput{Target: point(600, 400), ScrollDirection: "down"}))
	expect.Text(a.T, a.script("scrollY"), "\n300\n")
	a.wantHeight(imageOf(a.use(browser("screenshot", anthropic.BrowserScreenshotInput{}))), 720)
	a.wantHeight(imageOf(a.use(browser("zoom", anthropic.BrowserZoomInput{Region: []int64{0, 0, 160, 100}}))), 800)
}

func testReading(a agent) {
	read := func(input anthropic.BrowserReadPageInput, want, unwanted string) {
		a.Helper()
		if tree := textOf(a.use(browser("read_page", input))); !strings.Contains(tree, want) || strings.Contains(tree, unwanted) {
			a.Errorf("want %q and no %q in:\n%s", want, unwanted, tree)
		}
	}
	far := a.find("the far away button")
	read(anthropic.BrowserReadPageInput{}, `heading "Shop" [level=1] [ref_`, "Far away")
	read(anthropic.BrowserReadPageInput{Filter: "interactive"}, `button "Remove" [ref_`, "heading")
	read(anthropic.BrowserReadPageInput{Filter: "all"}, "Far away", "ref=e")
	read(anthropic.BrowserReadPageInput{Ref: far.Ref}, "Far away", "Remove")
	a.use(browser("scroll_to", anthropic.BrowserScrollToInput{Target: far}))
	read(anthropic.BrowserReadPageInput{}, "Far away", "Remove")
	expect.Text(a.T, textOf(a.use(browser("get_page_text", anthropic.BrowserGetPageTextInput{}))), rig.FenceStart, "Get a note")
	expect.Text(a.T, textOf(a.use(browser("read_console", anthropic.BrowserReadConsoleInput{}))), "loaded")
	expect.Text(a.T, textOf(a.use(browser("read_network", anthropic.BrowserReadNetworkInput{}))), "/reading 200")

	expect.Text(a.T, textOf(a.use(browser("navigate", anthropic.BrowserNavigateInput{URL: "back"}))), "/pointer")
	expect.Text(a.T, textOf(a.turn(browser("scroll_to", anthropic.BrowserScrollToInput{Target: far}))[0]), "stale", "read_page gives fresh refs")
	expect.Text(a.T, textOf(a.use(browser("navigate", anthropic.BrowserNavigateInput{URL: "forward"}))), "/reading")
	expect.Text(a.T, textOf(a.use(browser("navigate", anthropic.BrowserNavigateInput{URL: "reload"}))), "Reloaded")
}

func testForms(a agent) {
	for query, value := range map[string]any{"search bar": "tea", "size dropdown": "Large", "count": 12, "gift checkbox": true} {
		a.use(browser("form_input", object{"target": a.find(query), "value": value}))
	}
	a.turn(
		browser("triple_click", anthropic.BrowserTripleClickInput{Target: a.element("products")}),
		browser("type", anthropic.BrowserTypeInput{Text: "cake"}),
		browser("left_click", anthropic.BrowserLeftClickInput{Target: a.element("get a note link")}),
	)
	a.eventually("note.txt", func() string { return a.act("downloads", object{}).Text })
	upload := anthropic.BrowserFileUploadInput{Target: a.find("note button"), Paths: []string{"/home/rig/Downloads/note.txt"}}
	a.use(browser("file_upload", upload))
	expect.Text(a.T, a.script(`[...document.querySelectorAll("input,select")].map((e) => e.files?.[0].name ?? (e.checked || e.value))`), `["cake","Large","12",true,"note.txt"]`)
	upload.DocumentIDs = []string{"absent.txt"}
	expect.Text(a.T, textOf(a.turn(browser("file_upload", upload))[0]), "input.document_ids[0] is not a file")

	expect.Text(a.T, textOf(a.use(browser("left_click", anthropic.BrowserLeftClickInput{Target: a.element("remove")}))), "Sure?", "the key Enter or Escape")
	a.use(browser("key", anthropic.BrowserKeyInput{Text: "Return", TabID: "1"}))
	expect.Text(a.T, a.script("said"), "true")
}

func testTabs(a agent) {
	state := func(call toolUse, want string) {
		a.Helper()
		content, got := a.use(call).Content, ""
		for _, tab := range content[0].OfBrowserState.Tabs {
			got += fmt.Sprintf("%s %s %t;", tab.TabID, tab.Title, tab.Active.Value)
		}
		for _, change := range content[0].OfBrowserState.StateChanges {
			got += " opened " + change.OfTabOpened.TabID
		}
		if got = strings.ReplaceAll(got, "about:blank", ""); got != want || len(content) != 1 {
			a.Errorf("%s gave %d blocks and the state %q, want %q", call.Name, len(content), got, want)
		}
	}
	state(browser("new_tab", anthropic.BrowserNewTabInput{}), `1 The "shop" false;2  true; opened 2`)
	a.use(browser("left_click", anthropic.BrowserLeftClickInput{Target: at(200, 400), TabID: "1"}))
	expect.Text(a.T, textOf(a.use(browser("get_page_text", anthropic.BrowserGetPageTextInput{TabID: "1"}))), "Get a note")
	expect.Text(a.T, textOf(a.turn(browser("screenshot", anthropic.BrowserScreenshotInput{TabID: "1"}))[0]), "input.tab_id names a tab that is not showing")
	state(browser("list_tabs", anthropic.BrowserListTabsInput{}), `1 The "shop" false;2  true;`)
	state(browser("switch_tab", anthropic.BrowserSwitchTabInput{TabID: "1"}), `1 The "shop" true;2  false;`)
	a.pageSaw(clicks(0, "300,600", 1))
	state(browser("close_tab", anthropic.BrowserCloseTabInput{TabID: "2"}), `1 The "shop" true;`)
}

func testOpenAIInAPage(a agent) {
	a.perform(
		clickAt("right", 1000, 400),
		action{OfDoubleClick: &responses.ComputerActionDoubleClickParam{X: 400, Y: 400}},
		action{OfMove: &responses.ComputerActionMoveParam{X: 500, Y: 500}},
		action{OfDrag: &responses.ComputerActionDragParam{Keys: []string{"SHIFT"}, Path: []responses.ComputerActionDragPathParam{{X: 200, Y: 400}, {X: 300, Y: 500}, {X: 400, Y: 400}}}},
		keypress("CTRL", "ARROWLEFT"),
		action{OfType: &responses.ComputerActionTypeParam{Text: "k"}},
		action{OfScroll: &responses.ComputerActionScrollParam{X: 600, Y: 400, ScrollY: 250}},
	)
	a.pageSaw(clicks(2, "1500,600", 1), clicks(0, "600,600", 2), "+Shift +0@300,600S -0@600,600S -Shift +Control +ArrowLeft -ArrowLeft -Control +k -k")
	expect.Text(a.T, a.script("scrollY"), "\n250\n")

	// A dialog leaves no screenshot, and the model must still be able to go on.
	a.script(`addEventListener("click", () => said = confirm("Sure?"))`)
	for key, want := range map[string]string{"ENTER": "true", "ESC": "false"} {
		var output callOutput
		a.post("openai", computerCall(clickAt("left", 600, 400)), &output)
		a.wantHeight(strings.TrimPrefix(output.Output.ImageURL.Value, "data:image/jpeg;base64,"), 800)
		a.perform(keypress(key))
		expect.Text(a.T, a.script("said"), want)
	}
	a.perform(clickAt("back", 0, 0))
	expect.Text(a.T, a.script("location.pathname"), "/tabs")
}
