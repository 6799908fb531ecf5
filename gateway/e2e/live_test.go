package e2e

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/procfs"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/view"
)

// livePage takes its colour from its path, and tells of input in its title.
const livePage = `<!doctype html><title>page</title><body style="margin:0;height:100vh;background:#%s">
<input id=field style="position:absolute;left:0;top:0;width:200px;height:40px;box-sizing:border-box">
<script>
const heard = [], tell = text => { heard.push(text); document.title = heard.join(' ') }
const paint = colour => { document.body.style.background = '#' + colour }
onmousedown = e => { if (e.clientX > 300) tell('down' + e.button + (e.shiftKey ? 'shift' : '')) }
ondblclick = () => tell('double')
oncontextmenu = e => e.preventDefault()
addEventListener('wheel', () => heard.includes('wheel') || tell('wheel'))
field.onkeydown = e => { if (e.key == 'Enter') { paint(field.value); field.value = '' } }
</script>`

// theatre is a fleet whose agent uses one gateway, and whose person the other.
type theatre struct {
	*stack.Fleet
	agent, person *client.Client
	// personToken works at any gateway.
	personToken string
	host        string
}

// show is a browser rig in a theatre.
type show struct {
	*theatre
	machine
}

func newTheatre(t *testing.T) *theatre {
	dns := dnstest.Start(t)
	dns.SetA("live.test", granted)
	site := serve(t, "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, livePage, strings.Trim(r.URL.Path, "/"))
	}), nil)
	fleet, second := containerFleet(t, "--egress-resolver", dns.Addr(), "--egress-allow-cidr", granted.String()+"/32")
	// By default it lets more garbage gather than the leak that a test looks for.
	assert.NilError(t, fleet.Reconfigure(t.Context(), map[string]string{"GOGC": "100"}, nil))
	th := &theatre{Fleet: fleet, host: at("live.test", site), personToken: newToken(t, fleet.Admin, "ada", schema.Human)}
	th.agent, th.person = second.WithToken(newToken(t, fleet.Admin, "bot", schema.Agent)), fleet.Admin.WithToken(th.personToken)
	return th
}

// open watches from before the rig is ready, so that a pack's build shows.
func (th *theatre) open(t *testing.T, engine rig.Engine) (show, *viewer) {
	request := schema.OpenRequest{Surface: "browser", Engine: engine, Backend: "runc", Egress: &schema.Egress{Allow: []string{th.host}}}
	opened := expect.OK(th.person.Open(t.Context(), request, 0)).In(t)
	early := watch(t, th.person, opened.ID, schema.LaneWatch)
	for s := early.now(); s.state.Phase != rig.Ready; s = early.now() {
		if time.Sleep(50 * time.Millisecond); s.ended != nil {
			t.Fatalf("%v: %+v", s.ended, s.state)
		}
	}
	early.await(t, "the home page shows", func(s seen) bool { return s.count > 0 })
	return show{th, machine{opened, th.agent}}, early
}

func (s show) do(t *testing.T, verb string, args map[string]any) rig.Result {
	t.Helper()
	return expect.OK(s.act(t, verb, args)).In(t)
}

func (s show) url(colour string) map[string]any {
	return map[string]any{"url": "http://" + s.host + "/" + colour}
}

func (s show) script(t *testing.T, expression string) string {
	t.Helper()
	return s.do(t, "evaluate", map[string]any{"expression": expression}).Text
}

func TestLiveView(t *testing.T) {
	t.Parallel()
	th := newTheatre(t)
	for _, engine := range []rig.Engine{rig.Chromium, rig.Firefox, rig.WebKit} {
		t.Run(string(engine), func(t *testing.T) {
			s, early := th.open(t, engine)
			assert.NilError(t, early.Close())
			t.Run("joining a still page", s.testJoin)
			t.Run("size and quality", s.testQuality)
			t.Run("tabs and dialogs", s.testTabs)
			t.Run("takeover", s.testTakeover)
			t.Run("private takeover", s.testPrivate)
			t.Run("a page that animates", s.testAnimation)
			t.Run("a crash", s.testCrash)
			last := watch(t, th.person, s.ID, schema.LaneWatch)
			expect.OK(th.person.Close(t.Context(), s.ID)).In(t)
			last.await(t, "the view ends", func(s seen) bool { return errors.Is(s.ended, io.EOF) && s.state.CloseReason == rig.Requested })
		})
	}
	t.Run("behind a proxy", th.testProxy)
	t.Run("terminal", th.testFeed)
}

func (s show) testJoin(t *testing.T) {
	s.do(t, "navigate", s.url("f00"))
	for range 2 {
		near, far := watch(t, s.person, s.ID, schema.LaneWatch), watch(t, s.agent, s.ID, schema.LaneWatch)
		near.awaitColour(t, "f00")
		far.awaitColour(t, "f00")
		watch(t, s.person, s.ID, schema.LaneWatch).awaitColour(t, "f00")
		s.script(t, "paint('00f')")
		far.awaitColour(t, "00f")
		s.script(t, "paint('f00')")
		assert.NilError(t, errors.Join(near.Close(), far.Close()))
	}
	v := watch(t, s.person, s.ID, schema.LaneWatch)
	v.await(t, "the page is told", func(now seen) bool { return now.page.Title == "page" && now.page.URL == s.url("f00")["url"] })
	s.do(t, "click", map[string]any{"coordinate": []int{250, 90}})
	v.await(t, "the click is marked", func(s seen) bool { return s.mark == view.Mark{Action: "click", X: 250, Y: 90} })
}

func (s show) testQuality(t *testing.T) {
	const geometry = "[innerWidth, innerHeight, devicePixelRatio].join()"
	before := s.do(t, "screenshot", nil).Image
	v := watch(t, s.person, s.ID, schema.LaneWatch)
	shows := func(screen, picture image.Point) {
		t.Helper()
		v.await(t, fmt.Sprint("images of ", picture, " show a screen of ", screen), func(s seen) bool {
			if s.count == 0 {
				return false
			}
			colour, size := inspect(s.frames[len(s.frames)-1])
			return colour == "f00" && size == picture && s.frames[len(s.frames)-1].Size == screen
		})
	}
	shows(image.Pt(1280, 800), image.Pt(1280, 800))
	assert.NilError(t, v.SetQuality(view.Quality{Width: 640, Height: 640, JPEG: 30}))
	shows(image.Pt(1280, 800), image.Pt(640, 400))
	expect.Text(t, s.script(t, geometry), "1280,800,1")
	if after := s.do(t, "screenshot", nil).Image; *after != *before {
		t.Error("watching changed the agent's still")
	}
	s.do(t, "set_viewport", map[string]any{"width": 800, "height": 600})
	shows(image.Pt(800, 600), image.Pt(640, 480))
	s.do(t, "set_viewport", map[string]any{"width": 1280, "height": 800})
}

func (s show) testTabs(t *testing.T) {
	v := watch(t, s.person, s.ID, schema.LaneWatch)
	s.do(t, "tab", s.url("0f0"))
	v.awaitColour(t, "0f0")
	v.await(t, "two tabs are listed", func(s seen) bool { return len(s.page.Tabs) == 2 && s.page.Tabs[1].Active })
	s.do(t, "tab", map[string]any{"close": true})
	v.awaitColour(t, "f00")

	person := watch(t, s.person, s.ID, schema.LaneControl)
	s.script(t, "void setTimeout(() => paint(prompt('Which?')))")
	v.await(t, "the dialog is told", func(s seen) bool {
		return s.page.Dialog != nil && *s.page.Dialog == view.Dialog{Kind: "prompt", Message: "Which?"}
	})
	assert.NilError(t, person.Take(false))
	person.await(t, "control is taken", func(s seen) bool { return s.state.Controlling })
	person.input(t, "dialog", map[string]any{"accept": true, "text": "0ff"})
	v.await(t, "the dialog is answered", func(s seen) bool { return s.page.Dialog == nil && s.colour() == "0ff" })
	machine{s.Rig, s.person}.handBack(t)
}

func (v *viewer) click(t *testing.T, args map[string]any) {
	t.Helper()
	v.input(t, "left_mouse_down", args)
	v.input(t, "left_mouse_up", args)
}

// paint types a colour into the page.
func (v *viewer) paint(t *testing.T, colour string) {
	t.Helper()
	v.click(t, map[string]any{"coordinate": []int{50, 20}})
	for _, key := range append(strings.Split(colour, ""), "Enter") {
		v.input(t, "key", map[string]any{"key": key})
	}
}

func (s show) testTakeover(t *testing.T) {
	v, rows := watch(t, s.person, s.ID, schema.LaneControl), len(s.log(t))
	s.do(t, "request_control", map[string]any{"reason": "Please sign in"})
	v.await(t, "the request is told", func(s seen) bool { return s.state.ControlRequest != nil })
	assert.NilError(t, v.Take(false))
	v.input(t, "navigate", s.url("fff"))
	for x := range 100 {
		v.input(t, "mouse_move", map[string]any{"coordinate": []int{400 + x, 300}})
	}
	v.click(t, map[string]any{"button": "right"})
	v.click(t, map[string]any{"button": "middle", "modifiers": []string{"Shift"}})
	v.input(t, "scroll", map[string]any{"coordinate": []int{500, 300}, "dy": 40})
	v.click(t, map[string]any{"click_count": 1})
	v.click(t, map[string]any{"click_count": 2})
	v.await(t, "the page hears the pointer", func(s seen) bool {
		// A wheel's event can trail later clicks.
		return strings.Contains(s.page.Title, " wheel") && strings.Replace(s.page.Title, " wheel", "", 1) == "down2 down1shift down0 down0 double"
	})
	v.paint(t, "ff0")
	v.awaitColour(t, "ff0")
	_, err := s.act(t, "key", map[string]any{"key": "a"})
	expect.Code(t, err, rig.ControlHeld)

	assert.NilError(t, v.HandBack())
	v.await(t, "control is handed back", func(s seen) bool { return s.state.Controller == nil && s.state.ControlRequest == nil })
	if now := v.now(); len(now.errors) > 0 || now.mark != (view.Mark{}) {
		t.Errorf("a person's input gave errors %+v and the mark %+v", now.errors, now.mark)
	}
	count := map[string]int{}
	for _, entry := range s.settledLog(t)[rows:] {
		count[entry.Principal+" "+entry.Action]++
	}
	if count["human:ada mouse_move"] != 1 || count["human:ada key"] != 1 || count["human:ada type"] == 0 {
		t.Errorf("the log has %v", count)
	}
}

func (s show) testPrivate(t *testing.T) {
	holder := watch(t, s.person, s.ID, schema.LaneControl)
	others := []*viewer{watch(t, s.person, s.ID, schema.LaneWatch), watch(t, s.agent, s.ID, schema.LaneWatch)}
	assert.NilError(t, holder.Take(true))
	holder.paint(t, "f0f")
	holder.awaitColour(t, "f0f")
	others = append(others, watch(t, s.agent, s.ID, schema.LaneWatch))
	others[2].await(t, "privacy is told", func(s seen) bool { return s.state.Private })
	holder.paint(t, "000")
	assert.NilError(t, holder.HandBack())
	for _, v := range others {
		v.awaitColour(t, "000")
		if slices.ContainsFunc(v.now().frames, func(frame view.Frame) bool { colour, _ := inspect(frame); return colour == "f0f" }) {
			t.Error("a private frame reached another viewer")
		}
	}
}

// testAnimation has one viewer stop reading, with a window that it forces open.
func (s show) testAnimation(t *testing.T) {
	s.script(t, `() => {
		const canvas = document.body.appendChild(Object.assign(document.createElement('canvas'), {width: 640, height: 400}))
		const pen = canvas.getContext('2d'), noise = pen.createImageData(640, 400)
		noise.data.forEach((_, i) => { noise.data[i] = Math.random() * 256 })
		let x = 0
		window.timer = setInterval(() => pen.putImageData(noise, x++ % 50, 0), 30)
	}`)
	link := expect.OK(s.person.Link(t.Context(), s.ID, schema.LinkRequest{Lane: schema.LaneWatch})).In(t)
	stalled, _, err := websocket.Dial(t.Context(), link.URL, nil) //nolint:bodyclose // Dial owns the body.
	assert.NilError(t, err)
	defer func() { _ = stalled.CloseNow() }()
	v, began := watch(t, s.person, s.ID, schema.LaneWatch), time.Now()
	residentAfter := func(frames int) int {
		v.await(t, fmt.Sprint(frames, " frames have come"), func(s seen) bool {
			assert.NilError(t, stalled.Write(t.Context(), websocket.MessageText, []byte(schema.StreamAck)))
			return s.count >= frames
		})
		return expect.OK(expect.OK(procfs.NewProc(s.Gateway.PID())).In(t).Stat()).In(t).ResidentMemory()
	}
	if s.Engine != rig.Chromium {
		residentAfter(12)
		if rate := float64(v.now().count-1) / time.Since(began).Seconds(); rate > 6 {
			t.Errorf("%.1f stills came a second", rate)
		}
	} else {
		early, late := residentAfter(60), residentAfter(200)
		// The first frames can predate the noise, and are far smaller.
		frames := v.now().frames
		if size := len(frames[len(frames)-1].Patches[0].Image); late-early > 100*size {
			t.Errorf("the gateway grew from %d to %d bytes over 140 frames of %d", early, late, size)
		}
	}
	s.script(t, "clearInterval(timer); paint('0f0')")
	v.awaitColour(t, "0f0")
}

func (s show) testCrash(t *testing.T) {
	v := watch(t, s.person, s.ID, schema.LaneWatch)
	v.awaitColour(t, "0f0")
	killBrowser(t, s.Shim)
	v.await(t, "the home page is back", func(s seen) bool { return strings.HasPrefix(s.page.URL, "file:") && s.colour() != "0f0" })
	_, err := s.act(t, "click", map[string]any{"coordinate": []int{1, 1}})
	expect.Text(t, fmt.Sprint(err), "the action did not run", "restarted")
	s.do(t, "navigate", s.url("00f"))
	v.awaitColour(t, "00f")
}

// killBrowser ends the programs that a shim's one container runs.
func killBrowser(t *testing.T, shim *stack.Daemon) {
	for _, process := range expect.OK(shim.Descendants()).In(t) {
		if !strings.HasPrefix(process.Name, "rig") && !strings.HasPrefix(process.Name, "runc") {
			process.Kill()
		}
	}
}

// idleConn fails once nothing has passed either way for proxyIdleLimit.
type idleConn struct{ net.Conn }

// proxyIdleLimit is half of what proxies commonly allow.
const proxyIdleLimit = 30 * time.Second

func (c idleConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(proxyIdleLimit))
	return c.Conn.Read(p)
}

func (th *theatre) testProxy(t *testing.T) {
	s, early := th.open(t, rig.Chromium)
	s.do(t, "navigate", s.url("f00"))
	assert.NilError(t, early.Close())
	target := expect.OK(url.Parse(expect.OK(th.person.Link(t.Context(), s.ID, schema.LinkRequest{Lane: schema.LaneWatch})).In(t).URL)).In(t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host})
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return idleConn{conn}, err
	}}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	v := watch(t, expect.OK(client.New(front.URL, th.personToken, nil)).In(t), s.ID, schema.LaneWatch)
	v.awaitColour(t, "f00")
	time.Sleep(proxyIdleLimit + 5*time.Second) // Idling is what is tested.
	s.script(t, "paint('0f0')")
	v.awaitColour(t, "0f0")
}
