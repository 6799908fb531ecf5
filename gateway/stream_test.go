package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/cast"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
	"github.com/rigs/rigs/shim/wire"
)

// stage is a scripted screen behind the shim's real cast.
type stage struct {
	*cast.Cast
	calls atomic.Int64
	// showing is set while the screen is captured.
	showing atomic.Pointer[showing]
}

type showing struct {
	surface.Audience
	quality view.Quality
	stop    context.CancelCauseFunc
}

func newStage() *stage {
	s := &stage{Cast: cast.New(link.Status{Phase: rig.Ready})}
	s.SetScreen(s)
	return s
}

func (s *stage) serve(ctx context.Context, request link.WatchRequest, stream *wire.Stream) (wire.None, error) {
	s.calls.Add(1)
	defer s.calls.Add(-1)
	return wire.None{}, s.Serve(ctx, request.Quality, false, stream)
}

func (s *stage) Watch(ctx context.Context, quality view.Quality, audience surface.Audience) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.showing.Store(&showing{audience, quality, stop})
	defer s.showing.Store(nil)
	if err := audience.Frame(picture("opening", 0, 64)); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func (s *stage) quality() view.Quality {
	if now := s.showing.Load(); now != nil {
		return now.quality
	}
	return view.Quality{}
}

func (s *stage) show(t *testing.T, frame view.Frame) { same(t, s.showing.Load().Frame(frame), nil) }

var onePixel = func() []byte {
	var file bytes.Buffer
	must(0, jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1)), nil))
	return file.Bytes()
}()

// picture is a stripe of the screen, whose name follows its image.
func picture(name string, left, right int) view.Frame {
	frame := view.Whole(image.Pt(64, 64), append(bytes.Clone(onePixel), name...))
	frame.Patches[0].Area = image.Rect(left, 0, right, 64)
	return frame
}

// seat is a socket that acknowledges only when told to.
type seat struct {
	t *testing.T
	*websocket.Conn
}

func (u user) browser() rig.Rig {
	return as[rig.Rig](u.do("POST /v1/rigs", `{"surface":"browser"}`), 201)
}

func (u user) seat(r rig.Rig, link string) seat {
	u.t.Helper()
	conn, answer := u.dial(u.url+"/rig/stream/"+r.ID+"?"+u.link(r, link).Query, "")
	answer.is(101)
	conn.SetReadLimit(view.MaxFrameBytes)
	return seat{u.t, conn}
}

func (s seat) say(text string) { say(s.t, s.Conn, websocket.MessageText, text) }

// until gives a text message that holds part, and the names of the patches before it.
func (s seat) until(part string) (text string, patches []string) {
	s.t.Helper()
	for {
		kind, data, err := next(s.t, s.Conn)
		if err != nil {
			s.t.Fatalf("waiting for %q: %v", part, err)
		}
		if kind == websocket.MessageBinary {
			for _, patch := range must(view.Parse(data)).Patches {
				patches = append(patches, string(patch.Image[len(onePixel):]))
			}
			if part == "" {
				return "", patches
			}
		} else if part != "" && strings.Contains(string(data), part) {
			return string(data), patches
		}
	}
}

func (s seat) frame() string {
	s.t.Helper()
	_, patches := s.until("")
	return strings.Join(patches, " ")
}

func (s seat) acked() string {
	s.t.Helper()
	defer s.say(schema.StreamAck)
	return s.frame()
}

// flush gives the patches that arrive before the gateway has heard all so far.
func (s seat) flush() []string {
	s.t.Helper()
	s.say(`{"type":"flush"}`)
	_, patches := s.until(`"request":"flush"`)
	return patches
}

func (s seat) refused(message string, code rig.Code, field string) {
	s.t.Helper()
	s.say(message)
	text, _ := s.until(`"type":"error"`)
	var refusal schema.StreamError
	same(s.t, json.Unmarshal([]byte(text), &refusal), nil)
	same(s.t, []string{string(refusal.Code), refusal.Field}, []string{string(code), field})
}

func (s seat) closes(status websocket.StatusCode, reason string) {
	s.t.Helper()
	for {
		if _, _, err := next(s.t, s.Conn); err != nil {
			same(s.t, websocket.CloseStatus(err), status)
			holds(s.t, err.Error(), reason)
			return
		}
	}
}

const watchLane, controlLane = `{"lane":"watch"}`, `{"lane":"control"}`

func TestViewersShareOneCaptureAndGoAtTheirOwnPace(t *testing.T) {
	w := newWorld(t)
	r, screen := w.agent.browser(), w.peer.stage
	same(t, screen.calls.Load(), 0)
	quick, slow := w.agent.seat(r, watchLane), w.agent.seat(r, watchLane)
	far := w.agent.via(w.addGateway(w.config())).seat(r, watchLane)
	same(t, []string{quick.acked(), slow.frame(), far.acked()}, []string{"opening", "opening", "opening"})
	same(t, screen.calls.Load(), 2)

	screen.show(t, picture("second", 0, 8))
	same(t, []string{quick.acked(), slow.frame(), far.acked()}, []string{"second", "second", "second"})
	large := strings.Repeat("x", 3*wire.MaxDataBytes)
	for i, name := range []string{"covered", large, "left", "right"} {
		screen.show(t, picture(name, i/3*32, i/3*32+32))
		same(t, quick.acked() == name && far.acked() == name, true)
	}
	same(t, slow.flush(), nil)
	slow.say(schema.StreamAck)
	same(t, slow.frame(), "left right")
	same(t, w.agent.seat(r, watchLane).frame(), "opening left right")

	w.gateway.stop()
	slow.closes(websocket.StatusGoingAway, "stopping")
	same(t, far.CloseNow(), nil)
	eventually(t, "nothing is captured", func() bool { return screen.calls.Load() == 0 && screen.showing.Load() == nil })
}

func TestPatchesThatOutgrowTheirBoundGiveWayToAWholeFrame(t *testing.T) {
	w := newWorld(t)
	viewer := w.agent.seat(w.agent.browser(), watchLane)
	viewer.acked()
	screen, large := w.peer.stage.showing.Load(), strings.Repeat("x", view.MaxFrameBytes/4)
	for x := range 3 {
		same(t, screen.Frame(picture(large, x, x+1)), nil)
		viewer.acked()
	}
	screen.stop(screen.Frame(picture(large, 3, 4)))
	same(t, viewer.frame(), "opening")
}

func TestQualityIsTheBestThatAnyoneWants(t *testing.T) {
	w := newWorld(t)
	r := w.agent.browser()
	becomes := func(want view.Quality) {
		eventually(t, fmt.Sprint("the quality is ", want), func() bool { return w.peer.stage.quality() == want })
	}
	small, sharp := w.agent.seat(r, watchLane), w.agent.seat(r, watchLane)
	small.say(`{"type":"view","width":640,"height":400,"quality":30}`)
	sharp.say(`{"type":"view","width":320,"height":800,"quality":95}`)
	becomes(view.Quality{Width: 640, Height: 800, JPEG: 95})
	sharp.refused(`{"type":"view","width":2561}`, rig.Invalid, "width")
	sharp.say(`{"type":"pause"}`)
	becomes(view.Quality{Width: 640, Height: 400, JPEG: 30})
	small.say(`{"type":"pause"}`)
	becomes(view.Quality{})
	sharp.say(schema.StreamAck)
	sharp.say(schema.StreamAck)
	sharp.flush()
	sharp.say(`{"type":"resume"}`)
	same(t, sharp.frame(), "opening")
}

func TestPrivateFramesReachOnlyTheHolder(t *testing.T) {
	w := newWorld(t)
	r, screen := w.agent.browser(), w.peer.stage
	holder := w.admin.seat(r, `{"lane":"control","subject":"ada"}`)
	others := []seat{w.agent.seat(r, watchLane), w.admin.seat(r, `{"lane":"watch","subject":"ada"}`), w.admin.seat(r, `{"lane":"control","subject":"bob"}`)}
	for _, s := range append(others, holder) {
		s.acked()
	}
	holder.say(`{"type":"take","private":true}`)
	holder.acked()
	private := screen.showing.Load()
	private.Page(view.Page{Title: "secret"})
	screen.show(t, picture("secret", 0, 8))
	same(t, holder.acked(), "secret")
	others = append(others, w.agent.seat(r, watchLane))
	for _, s := range others {
		_, patches := s.until(`"private":true`)
		same(t, append(patches, s.flush()...), nil)
	}

	same(t, w.admin.release(r).status, 200)
	same(t, private.Frame(picture("late secret", 8, 16)), nil)
	for _, s := range append(others, w.agent.seat(r, watchLane)) {
		for kind := websocket.MessageText; kind != websocket.MessageBinary; {
			var data []byte
			var err error
			if kind, data, err = next(t, s.Conn); err != nil || bytes.Contains(data, []byte("secret")) {
				t.Fatalf("got %q (%v)", data, err)
			}
		}
	}
}

func TestStreamInputNeedsAControlLinkAndControl(t *testing.T) {
	w := newWorld(t)
	r := w.agent.browser()
	const enter = `{"action":"key","key":"Enter"}`
	watcher, ada, bob := w.admin.seat(r, watchLane), w.admin.seat(r, controlLane), w.person("bob").seat(r, controlLane)
	ada.refused(enter, rig.Forbidden, "")
	ada.say(`{"type":"take"}`)
	ada.until(`"controlling":true`)
	watcher.until(`"controller":"human:admin","controlling":false`)
	for _, message := range []string{enter, `{"type":"take"}`, `{"type":"hand_back"}`} {
		watcher.refused(message, rig.Forbidden, "")
		bob.refused(message, rig.ControlHeld, "")
	}
	ada.refused(`{"action":"screenshot"}`, rig.Invalid, "action")
	ada.refused(`{"action":"key"}`, rig.Invalid, "key")
	ada.refused(`{`, rig.Invalid, "body")

	for x := range 50 {
		ada.say(fmt.Sprintf(`{"action":"mouse_move","coordinate":[%d,1]}`, x))
	}
	ada.say(`{"action":"key","key":"§"}`)
	ada.say(enter)
	ada.say(`{"type":"hand_back"}`)
	ada.until(`"controller":null`)
	var verbs []string
	for _, entry := range w.admin.log(r) {
		if !strings.HasSuffix(entry.Action, "_control") {
			verbs = append(verbs, entry.Action)
		}
	}
	same(t, verbs, []string{"mouse_move", "type", "key"})
	same(t, strings.Contains(w.stored(), "§"), false)
}

func TestAWatchLinkDoesNotKeepItsMakersControl(t *testing.T) {
	w := newWorld(t)
	w.admin.do("PATCH /v1/settings", `{"control_lease_s":2}`).is(200)
	r := w.agent.browser()
	w.admin.take(r, "").is(200)
	w.admin.seat(r, watchLane).until(`"type":"state"`)
	eventually(t, "control lapses", func() bool { w.peer.roll(); return controller(w.agent.get(r)) == "" })
}

func TestStreamLinksAndOrigins(t *testing.T) {
	w := newWorld(t)
	r, other := w.agent.browser(), w.agent.browser()
	try := func(url, origin string) reply { _, answer := w.admin.dial(url, origin); return answer }
	url := w.agent.link(r, watchLane).URL
	holds(t, url, "/rig/stream/"+r.ID+"?")
	try(url, w.gateway.url).is(101)
	try(url, "https://app.example").refused(403, rig.Forbidden, "")
	w.admin.do("PATCH /v1/settings", `{"embed_origins":["https://app.example"]}`).is(200)
	try(url, "https://app.example").is(101)
	try(strings.Replace(url, r.ID, other.ID, 1), "").refused(401, rig.Unauthenticated, "")
	try(strings.Replace(url, "watch", "control", 1), "").refused(401, rig.Unauthenticated, "")
	try(strings.Replace(url, "stream", "terminal", 1), "").refused(422, rig.Unsupported, "")
	try(w.gateway.url+"/rig/stream/"+r.ID+"?"+w.admin.link(r, `{"lane":"files"}`).Query, "").refused(403, rig.Forbidden, "")

	open := w.agent.seat(r, watchLane)
	w.agent.do("DELETE /v1/rigs/"+r.ID, "").is(200)
	open.until(`"close_reason":"requested"`)
	open.closes(websocket.StatusNormalClosure, "")
	try(url, "").refused(410, rig.RigClosed, "")
}

func TestSocketsEndWithTheirLinksUnlessRenewed(t *testing.T) {
	w := newWorld(t)
	r, shellRig, ada := w.agent.browser(), w.agent.open(""), w.person("ada")
	const brief = `{"lane":"control","ttl_s":3}`
	renew := func(u user, r rig.Rig, link string) string {
		return fmt.Sprintf(`{"type":"renew","query":%q}`, u.link(r, link).Query)
	}
	shell := func() seat { conn, _ := ada.dial(ada.link(shellRig, brief).URL, ""); return seat{t, conn} }
	kept := ada.seat(r, brief)
	kept.say(renew(ada, r, controlLane))
	keptShell := shell()
	keptShell.say(renew(ada, shellRig, controlLane))
	lapsed, lapsedShell := ada.seat(r, brief), shell()
	lapsed.refused(renew(ada, r, watchLane), rig.Forbidden, "query")
	lapsed.refused(renew(w.admin, r, controlLane), rig.Forbidden, "query")
	lapsed.refused(renew(ada, shellRig, controlLane), rig.Unauthenticated, "")
	lapsed.closes(websocket.StatusPolicyViolation, "link has expired")
	lapsedShell.closes(websocket.StatusPolicyViolation, "link has expired")

	kept.flush()
	w.admin.do("DELETE /v1/tokens/"+ada.me().ID, "").is(204)
	kept.closes(websocket.StatusPolicyViolation, "revoked")
	keptShell.closes(websocket.StatusPolicyViolation, "revoked")
}

func TestStreamLimits(t *testing.T) {
	w := newWorld(t)
	r := w.agent.browser()
	large, binary, chatty := w.agent.seat(r, watchLane), w.agent.seat(r, watchLane), w.agent.seat(r, watchLane)
	_ = large.Write(t.Context(), websocket.MessageText, make([]byte, 256<<10+1))
	large.closes(websocket.StatusMessageTooBig, "")
	say(t, binary.Conn, websocket.MessageBinary, "x")
	binary.closes(websocket.StatusPolicyViolation, "text messages")
	go func() {
		for chatty.Write(t.Context(), websocket.MessageText, []byte(schema.StreamAck)) == nil {
			continue
		}
	}()
	chatty.closes(websocket.StatusPolicyViolation, "rate_limited")

	eventually(t, "the room empties", func() bool { return w.peer.stage.calls.Load() == 0 })
	for range 256 {
		w.agent.seat(r, watchLane).frame()
	}
	_, answer := w.agent.dial(w.agent.link(r, watchLane).URL, "")
	answer.refused(429, rig.RateLimited, "")
}
