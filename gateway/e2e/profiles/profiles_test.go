// Package profiles carries one sign-in through every engine, and through Playwright.
package profiles

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/profile"
	"github.com/rigs/rigs/shim/rig"
)

const year2100 = 4102444800

// keepSession makes a database that a profile keeps, and two that it cannot.
const keepSession = `const make = (name, fill) => new Promise((made) => {
		const opening = indexedDB.open(name, 3);
		opening.onupgradeneeded = () => fill(opening.result);
		opening.onsuccess = () => made(opening.result.close());
	});
	await make("auth", (db) => {
		db.createObjectStore("users", {keyPath: "id"}).createIndex("by", ["name", "at"]).objectStore
			.put({id: 7, name: "é✓", at: new Date(5), key: Uint8Array.of(1, 255), list: [null, NaN]});
		db.createObjectStore("flags").put("on", ["a", 1]);
	});
	await make("cache", (db) => db.createObjectStore("s").put("x".repeat(300_000), 1));
	await make("opaque", (db) => db.createObjectStore("s").put(new Map(), 1));
	return 1`

const readSession = `const answer = (request) => new Promise((done) => request.onsuccess = () => done(request.result));
	const db = await answer(indexedDB.open("auth"));
	const user = await answer(db.transaction("users").objectStore("users").index("by").get(["é✓", new Date(5)]));
	const flag = await answer(db.transaction("flags").objectStore("flags").get(["a", 1]));
	db.close();
	return [db.version, user.id, user.key instanceof Uint8Array, user.key, user.list.map(String), flag].join(" ")`

// world is a `rig up` and a site.
type world struct {
	*stack.Up
	port     string
	requests atomic.Int32
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.requests.Add(1)
	out.Header().Set("Content-Type", "text/html; charset=utf-8")
	if r.URL.Path == "/signin" {
		out.Header().Add("Set-Cookie", "sid=open-sesame; HttpOnly; SameSite=Strict")
		out.Header().Add("Set-Cookie", "wide=1; Domain=shop.test; Max-Age=86400")
	}
	if r.URL.Path != "/" {
		fmt.Fprint(out, `<script>localStorage.token = "é✓ " + location.hostname</script>`)
	}
	var names []string
	for _, cookie := range r.Cookies() {
		names = append(names, cookie.String())
	}
	slices.Sort(names)
	fmt.Fprintf(out, `<link rel=icon href=data:,><body>sent%s <script>document.write("seen[" + document.cookie + "] " + localStorage.token)</script>`, names)
}

func start(t *testing.T) *world {
	flags := stacktest.ContainerHost(stacktest.Loopback(t, "shop.test", "www.shop.test", "other.test")...)
	w := &world{Up: stacktest.Up(t, stacktest.Build(t), t.TempDir(), flags...)}
	site := httptest.NewServer(w)
	t.Cleanup(site.Close)
	w.port = strings.TrimPrefix(site.URL, "http://127.0.0.1")
	return w
}

func (w *world) open(t *testing.T, engine rig.Engine, name string) string {
	before := w.requests.Load()
	request := schema.OpenRequest{
		Surface: rig.SurfaceBrowser, Engine: engine, Backend: "runc", Profile: name,
		Egress: &schema.Egress{Allow: []string{"shop.test" + w.port, "www.shop.test" + w.port, "other.test" + w.port}},
	}
	opened, err := w.Admin.OpenReady(t.Context(), request, func(string) {})
	assert.NilError(t, err)
	t.Cleanup(func() {
		_, err := w.Admin.Close(context.WithoutCancel(t.Context()), opened.ID)
		assert.NilError(t, err)
	})
	if w.requests.Load() != before {
		t.Error("restoring reached the site")
	}
	return opened.ID
}

func (w *world) act(t *testing.T, id, verb string, args map[string]any) rig.Result {
	t.Helper()
	result, err := w.Agent.Act(t.Context(), id, client.Action{Verb: verb, Args: args}, nil)
	assert.NilError(t, err)
	if notes := fmt.Sprint(result.Notes); strings.Contains(strings.ToLower(notes), "tab ") {
		t.Errorf("%s tells of a tab: %s", verb, notes)
	}
	return result
}

func (w *world) visit(t *testing.T, id, host, path string) string {
	t.Helper()
	w.act(t, id, "navigate", map[string]any{"url": "http://" + host + w.port + path})
	return w.act(t, id, "extract", map[string]any{"kind": "text"}).Text
}

func (w *world) wantSignedIn(t *testing.T, id string) {
	t.Helper()
	expect.Text(t, w.visit(t, id, "shop.test", "/"), "sent[sid=open-sesame wide=1] seen[wide=1] é✓ shop.test")
	expect.Text(t, w.act(t, id, "evaluate", map[string]any{"expression": readSession}).Text, "3 7 true 1,255 null,NaN on")
	expect.Text(t, w.visit(t, id, "www.shop.test", "/"), "sent[wide=1] seen[wide=1] é✓ www.shop.test")
}

// signIn leaves no tab on the origins that have storage, and saves.
func (w *world) signIn(t *testing.T, id, name string) {
	t.Helper()
	w.visit(t, id, "shop.test", "/signin")
	w.act(t, id, "evaluate", map[string]any{"expression": keepSession})
	w.visit(t, id, "www.shop.test", "/store")
	w.visit(t, id, "other.test", "/")
	expect.Text(t, w.save(t, id, name), "left out 2 of the IndexedDB databases")
}

// save also checks what was saved, and gives its note.
func (w *world) save(t *testing.T, id, name string) string {
	t.Helper()
	before := w.requests.Load()
	saved, err := w.Agent.SaveProfile(t.Context(), id, schema.ProfileRequest{Name: name})
	assert.NilError(t, err)
	if w.requests.Load() != before {
		t.Error("saving reached the site")
	}
	exported, err := w.Admin.ExportProfile(t.Context(), name)
	assert.NilError(t, err)
	expect.Text(t, string(exported), `"name":"auth","version":3`, `{"d":"1970-01-01T00:00:00.005Z"}`, `{"ta":{"k":"ui8","b":"Af8="}}`)
	state, _, err := profile.Parse(exported)
	assert.NilError(t, err)
	got := map[string]string{}
	for _, c := range state.Cookies {
		got[c.Name] = fmt.Sprintln(c.Domain, c.HTTPOnly, c.SameSite, c.Expires == profile.Session, !c.Expired() && c.Expires < year2100)
	}
	for _, origin := range state.Origins {
		got[strings.TrimSuffix(origin.Origin, w.port)] = fmt.Sprint(origin.LocalStorage)
	}
	want := map[string]string{
		"sid": "shop.test true Strict true true\n", "wide": ".shop.test false Lax false true\n",
		"http://shop.test": "[{token é✓ shop.test}]", "http://www.shop.test": "[{token é✓ www.shop.test}]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the profile %s (-want +got):\n%s", name, diff)
	}
	return saved.Note
}

func TestOneSignInLasts(t *testing.T) {
	w := start(t)
	first := w.open(t, rig.Chromium, "")
	w.signIn(t, first, "first")

	for _, engine := range []rig.Engine{rig.Firefox, rig.WebKit} {
		t.Run(string(engine), func(t *testing.T) {
			id := w.open(t, engine, "First")
			expect.Same(t, w.save(t, id, "unvisited "+string(engine)), "")
			if engine == rig.WebKit {
				w.visit(t, id, "shop.test", "/") // It sends a Strict cookie only from the same site.
			}
			w.wantSignedIn(t, id)
			w.signIn(t, w.open(t, engine, ""), string(engine))
		})
	}

	t.Run("the console and Playwright", func(t *testing.T) {
		node := exec.CommandContext(t.Context(), "node", "../../web/test/profiles.js")
		node.Env = append(stack.Environ(), "RIG_DATA_DIR="+w.DataDir, "RIG_ID="+first, "SHOP=http://shop.test"+w.port)
		node.Stdout, node.Stderr = t.Output(), t.Output()
		assert.NilError(t, node.Run())
		w.wantSignedIn(t, w.open(t, rig.Chromium, "playwright"))
	})

	t.Run("a refused cookie is left out", func(t *testing.T) {
		_, err := w.Admin.ImportProfile(t.Context(), schema.ProfileRequest{Name: "odd"}, []byte(`{"cookies":[
			{"name":"a","value":"1","domain":"shop.test"},
			{"name":"__Host-insecure","value":"1","domain":".shop.test"},
			{"name":"b","value":"2","domain":"shop.test"}]}`))
		assert.NilError(t, err)
		id := w.open(t, rig.Chromium, "odd")
		expect.Text(t, fmt.Sprint(w.act(t, id, "screenshot", nil).Notes), "they are at [1]")
		expect.Text(t, w.visit(t, id, "shop.test", "/"), "sent[a=1 b=2]")
	})

	t.Run("an imported database past the usual limit is saved again", func(t *testing.T) {
		large := strings.Repeat("AQID", 600_000)
		_, err := w.Admin.ImportProfile(t.Context(), schema.ProfileRequest{Name: "large"}, []byte(`{"origins":[{"origin":"http://shop.test","indexedDB":[
			{"name":"mail","version":1,"stores":[{"name":"s","autoIncrement":false,"indexes":[],"records":[
				{"key":1,"valueEncoded":{"ab":{"b":"`+large+`"}}}]}]}]}]}`))
		assert.NilError(t, err)
		saved, err := w.Admin.SaveProfile(t.Context(), w.open(t, rig.Chromium, "large"), schema.ProfileRequest{Name: "large", Replace: true})
		assert.NilError(t, err)
		expect.Same(t, saved.Note, "")
		exported := expect.OK(w.Admin.ExportProfile(t.Context(), "large")).In(t)
		expect.Same(t, strings.Contains(string(exported), large), true)
	})

	t.Run("what an agent cannot do", func(t *testing.T) {
		save := func(as *client.Client, name string, replace bool) error {
			_, err := as.SaveProfile(t.Context(), first, schema.ProfileRequest{Name: name, Replace: replace})
			return err
		}
		expect.Code(t, save(w.Agent, "first", false), rig.Invalid)
		assert.NilError(t, save(w.Admin, "first", true))
		expect.Code(t, save(w.Agent, "FIRST", true), rig.Forbidden)
		_, err := w.Agent.ExportProfile(t.Context(), "first")
		expect.Code(t, err, rig.Forbidden)
		_, err = w.Admin.TakeControl(t.Context(), first, schema.TakeRequest{Private: new(true)})
		assert.NilError(t, err)
		expect.Code(t, save(w.Agent, "peek", false), rig.ControlHeld)
		rows, err := client.Collect(w.Admin.Log(t.Context(), first))
		assert.NilError(t, err)
		expect.Text(t, fmt.Sprint(rows), "save_profile")
		if strings.Contains(fmt.Sprint(rows), "sesame") {
			t.Error("the log holds a cookie")
		}
	})
}
