package gateway_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/view"
)

// band is scripted sound behind the shim's real cast.
type band struct {
	recordings atomic.Int64
	// emit is set while sound is recorded.
	emit atomic.Pointer[func([]byte)]
}

func (w *world) band() *band {
	b := new(band)
	w.peer.stage.SetRecorder(func(ctx context.Context, emit func([]byte)) error {
		b.emit.Store(&emit)
		b.recordings.Add(1)
		defer b.emit.CompareAndSwap(&emit, nil)
		<-ctx.Done()
		return nil
	})
	return b
}

// recording waits for the nth, and gives a way to play named pieces into it.
func (b *band) recording(t *testing.T, n int64) (play func(name string)) {
	t.Helper()
	eventually(t, "sound is recorded", func() bool { return b.recordings.Load() == n && b.emit.Load() != nil })
	emit := *b.emit.Load()
	return func(name string) { emit(append([]byte{view.KindSound}, name...)) }
}

// hearUntil gives the names of the pieces up to a message that holds part.
func (s seat) hearUntil(part string) (names []string) {
	s.t.Helper()
	for {
		_, data, err := next(s.t, s.Conn)
		if err != nil {
			s.t.Fatalf("waiting for %q: %v", part, err)
		}
		if data[0] == view.KindSound {
			names = append(names, string(data[1:]))
		}
		if strings.Contains(string(data), part) {
			return names
		}
	}
}

// tell gives the pieces that arrive before the gateway has obeyed a message.
func (s seat) tell(kind string) []string {
	s.t.Helper()
	s.say(`{"type":"` + kind + `"}`)
	s.say(`{"type":"flush"}`)
	return s.hearUntil(`"request":"flush"`)
}

func TestListenersShareOneRecordingAndTheSlowMissSome(t *testing.T) {
	w := newWorld(t)
	r, b := w.agent.browser(), w.band()
	quick, slow, muted := w.agent.seat(r, watchLane), w.agent.seat(r, watchLane), w.agent.seat(r, watchLane)
	muted.acked()
	same(t, b.recordings.Load(), 0)
	quick.tell("unmute")
	slow.tell("unmute")
	quick.tell("pause")
	play := b.recording(t, 1)
	for i := range 40 {
		name := "piece " + strconv.Itoa(i)
		play(name)
		same(t, quick.hearUntil(name), []string{name})
		quick.tell("heard")
		if i < 25 {
			same(t, slow.hearUntil(name), []string{name})
		}
	}
	same(t, muted.tell("mute"), nil)
	// The state that confirms a renewal comes by the same turn as any sound that is due.
	slow.say(`{"type":"renew","query":"` + w.agent.link(r, watchLane).Query + `"}`)
	same(t, slow.hearUntil(`"type":"state"`), nil)
	for range 25 {
		slow.say(schema.StreamHeard)
	}
	same(t, slow.tell("heard"), nil)
	play("newest")
	same(t, slow.hearUntil("newest"), []string{"newest"})

	far := w.agent.via(w.addGateway(w.config())).seat(r, watchLane)
	far.tell("unmute")
	// Once the host has had two later wishes, it has had that one.
	for _, quality := range []int{99, 100} {
		far.say(`{"type":"view","quality":` + strconv.Itoa(quality) + `}`)
		eventually(t, "the host hears", func() bool { return w.peer.stage.quality().JPEG == quality })
	}
	play("shared")
	same(t, far.hearUntil("shared"), []string{"shared"})
	same(t, b.recordings.Load(), 1)

	quick.tell("mute")
	far.tell("mute")
	same(t, slow.CloseNow(), nil)
	eventually(t, "recording stops", func() bool { return b.emit.Load() == nil })
	w.agent.seat(w.agent.open(""), watchLane).refused(`{"type":"unmute"}`, rig.Unsupported, "")
}

func TestPrivateSoundReachesOnlyTheHolder(t *testing.T) {
	w := newWorld(t)
	r, b := w.agent.browser(), w.band()
	holder := w.admin.seat(r, `{"lane":"control","subject":"ada"}`)
	others := []seat{w.agent.seat(r, watchLane), w.admin.seat(r, `{"lane":"watch","subject":"ada"}`), w.admin.seat(r, `{"lane":"control","subject":"bob"}`)}
	for _, s := range append(others, holder) {
		s.tell("unmute")
	}
	b.recording(t, 1)
	holder.say(`{"type":"take","private":true}`)
	private := b.recording(t, 2)
	private("whisper")
	same(t, holder.hearUntil("whisper"), []string{"whisper"})

	same(t, w.admin.release(r).status, 200)
	private("late whisper")
	b.recording(t, 3)("public")
	for _, s := range others {
		same(t, s.hearUntil("public"), []string{"public"})
	}
}

func TestRemovingAnEmbedOriginClosesItsSockets(t *testing.T) {
	w := newWorld(t)
	r, shellRig := w.agent.browser(), w.agent.open("")
	w.admin.do("PATCH /v1/settings", `{"embed_origins":["https://gone.example","https://kept.example"]}`).is(200)
	open := func(r rig.Rig, origin string) seat {
		conn, answer := w.admin.dial(w.admin.link(r, controlLane).URL, origin)
		answer.is(101)
		return seat{t, conn}
	}
	kept := []seat{open(r, "https://kept.example"), open(r, w.gateway.url), open(r, "")}
	gone := []seat{open(r, "https://gone.example"), open(shellRig, "https://gone.example")}
	w.admin.do("PATCH /v1/settings", `{"embed_origins":["https://kept.example"]}`).is(200)
	for _, s := range gone {
		s.closes(websocket.StatusPolicyViolation, "embed_origins")
	}
	for _, s := range kept {
		s.flush()
	}
}
