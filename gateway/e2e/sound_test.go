package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sound"
)

// playTone starts a page playing 500 Hz.
const playTone = `audio=new(AudioContext);tone=audio.createOscillator();tone.frequency.value=500;tone.connect(audio.destination);tone.start()`

// listener counts the pieces of each pitch that a live view has played.
type listener struct {
	*client.Viewer
	// pieces is by hundreds of Hz.
	pieces [20]atomic.Int64
}

func listen(t *testing.T, api *client.Client, id string, lane schema.Lane) *listener {
	t.Helper()
	l := &listener{Viewer: expect.OK(api.Watch(t.Context(), id, schema.LinkRequest{Lane: lane})).In(t)}
	assert.NilError(t, l.Pause())
	assert.NilError(t, l.Unmute())
	go func() {
		for sight, err := l.Next(); err == nil; sight, err = l.Next() {
			for hundreds := range l.pieces {
				if sight.Sound != nil && shareOf(sight.Sound, 100*hundreds) > 0.9 {
					l.pieces[hundreds].Add(1)
				}
			}
		}
	}()
	return l
}

// shareOf gives how much of the left channel's energy is at one frequency.
func shareOf(samples []byte, hertz int) float64 {
	var sine, cosine, energy float64
	count := len(samples) / 4
	for i := range count {
		sample := float64(int16(binary.LittleEndian.Uint16(samples[4*i:])))
		s, c := math.Sincos(2 * math.Pi * float64(hertz*i) / sound.Rate)
		sine, cosine, energy = sine+s*sample, cosine+c*sample, energy+sample*sample
	}
	return 2 * (sine*sine + cosine*cosine) / float64(count) / energy
}

func (l *listener) hears(t *testing.T, hertz int) {
	t.Helper()
	expect.Eventually(t, fmt.Sprint("a tone of ", hertz, " Hz is heard"), func() bool { return l.pieces[hertz/100].Load() >= 10 })
}

func (m machine) evaluate(t *testing.T, script string) {
	t.Helper()
	expect.OK(m.act(t, "evaluate", map[string]any{"expression": script + ";1"})).In(t)
}

// startTone clicks, as a page that would play must have a person do.
func (m machine) startTone(t *testing.T) {
	t.Helper()
	m.evaluate(t, "onclick=()=>{"+playTone+"}")
	expect.OK(m.act(t, "click", map[string]any{"coordinate": []int{9, 9}})).In(t)
}

func TestSound(t *testing.T) {
	t.Parallel()
	fleet, second := containerFleet(t)
	agent := second.WithToken(newToken(t, fleet.Admin, "bot", schema.Agent))
	open := func(t *testing.T, request schema.OpenRequest) machine {
		request.Backend = "runc"
		m := machine{expect.OK(fleet.Admin.OpenReady(t.Context(), request, func(string) {})).In(t), fleet.Admin}
		t.Cleanup(func() { expect.OK(m.api.Close(context.WithoutCancel(t.Context()), m.ID)).In(t) })
		return m
	}
	for _, engine := range []rig.Engine{rig.Chromium, rig.Firefox, rig.WebKit} {
		t.Run(string(engine), func(t *testing.T) {
			person := open(t, schema.OpenRequest{Surface: rig.SurfaceBrowser, Engine: engine})
			holder, other := listen(t, person.api, person.ID, schema.LaneControl), listen(t, agent, person.ID, schema.LaneWatch)
			person.startTone(t)
			holder.hears(t, 500)
			other.hears(t, 500)

			person.take(t, true)
			person.startTone(t) // Private control began with a fresh page.
			person.evaluate(t, "tone.frequency.value=900")
			holder.hears(t, 900)
			person.evaluate(t, "tone.frequency.value=1300")
			holder.hears(t, 1300)
			person.handBack(t)
			other.hears(t, 1300)
			if leaked := other.pieces[9].Load(); leaked > 0 {
				t.Errorf("another viewer heard %d pieces of a private takeover", leaked)
			}
		})
	}
	t.Run("desktop", func(t *testing.T) {
		m := open(t, schema.OpenRequest{Surface: rig.SurfaceComputer})
		l := listen(t, agent, m.ID, schema.LaneWatch)
		do := func(verb, text string) { expect.OK(m.act(t, verb, map[string]any{"text": text})).In(t) }
		do("key", "alt+F2")
		expect.Eventually(t, "the launcher takes a command", func() bool {
			do("type", "zq")
			do("key", "ctrl+a")
			return strings.Contains(expect.OK(m.act(t, "clipboard_read", map[string]any{"selection": "primary"})).In(t).Text, "zq")
		})
		do("type", "chromium --autoplay-policy=no-user-gesture-required 'data:text/html,<script>"+playTone+"</script>'\n")
		l.hears(t, 500)
	})
}

func TestSoundAfterRestoringAndParking(t *testing.T) {
	t.Parallel()
	machinetest.AwaitTurn(t)
	admin := startUp(t, t.TempDir()).Admin
	expect.OK(admin.ChangeSettings(t.Context(), schema.SettingsChange{IdleS: map[rig.Kind]int{rig.Browser: 8}})).In(t)
	m := openBrowser(t, machine{api: admin})
	expect.Text(t, m.Backend, "qemu")
	before := listen(t, admin, m.ID, schema.LaneWatch)
	m.startTone(t)
	before.hears(t, 500)
	assert.NilError(t, before.Close())
	m.await(t, rig.Parked)
	listen(t, admin, m.ID, schema.LaneWatch).hears(t, 500)
	expect.OK(admin.Close(t.Context(), m.ID)).In(t)
}
