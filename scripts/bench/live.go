package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

const (
	stillRounds, movingRounds = 25, 15
	// flowWindow is how long frames are counted.
	flowWindow = 3 * time.Second
)

// liveScript steps the banner's colour on each key and click, except that
// motionKey starts and stops the table's sway.
const liveScript = `<script>
let inputs = 0, swaying = 0;
const paint = () => (banner.style.background = "rgb(" + (inputs % 8) * 32 + ",64,64)");
const step = () => paint(inputs++);
function sway(now) {
  document.querySelector("table").style.translate = ((now / 4) % 600) + "px";
  swaying = requestAnimationFrame(sway);
}
onclick = step;
onkeydown = ({ key }) => {
  if (key !== "` + motionKey + `") step();
  else swaying = swaying ? cancelAnimationFrame(swaying) : requestAnimationFrame(sway);
};
paint();
</script>`

const motionKey = "m"

func serveLive(w http.ResponseWriter, r *http.Request) {
	serveOrders(w, r)
	_, _ = io.WriteString(w, liveScript) // A failure shows as a page that does not answer.
}

// benchLive measures the live view beside agent-browser's stream and raw CDP's screencast.
func benchLive(ctx context.Context, b *bench) error {
	return withSite(ctx, http.HandlerFunc(serveLive), func(s site) error {
		return b.withBrowserRig(ctx, s, func(up *stack.Up, id string) error {
			ours := browserRig{api: up.Admin, id: id}
			return b.withPeers(ctx, func(peers ...contestant) error {
				return withStreams(ctx, append(peers, ours), s.url("/?rows=20&edition=1"), func(streams []*stream) error {
					if err := errors.Join(quiet(ctx), b.raceStill(streams)); err != nil {
						return err
					}
					shown, err := b.raceMoving(streams)
					if err != nil {
						return err
					}
					return b.crowd(ctx, up.Daemon, ours, streams[0], shown)
				})
			})
		})
	})
}

// withStreams runs work on the streams of Rigs, agent-browser and raw CDP, in
// that order, once each shows the page.
func withStreams(ctx context.Context, all []contestant, page string, work func([]*stream) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var streams []*stream
	for _, i := range []int{3, 1, 2} {
		if err := all[i].perform(ctx, step{verb: "navigate", target: page}); err != nil {
			return err
		}
		s, err := all[i].(streamer).stream(ctx)
		if err != nil {
			return err
		}
		go s.listen(ctx)
		if _, err := s.inputToPixel(s.click); err != nil {
			return err
		}
		streams = append(streams, s)
	}
	return work(streams)
}

func (b *bench) raceStill(streams []*stream) error {
	var trials []trial
	for _, s := range streams {
		trials = append(trials, s.trial(s.key("a")), s.trial(s.click))
	}
	times, err := medians(stillRounds, trials...)
	if err != nil {
		return err
	}
	b.compareLatency("Key to pixel, still page", streams, times[0], times[2], times[4])
	b.compareLatency("Click to pixel, still page", streams, times[1], times[3], times[5])
	time.Sleep(flowWindow)
	flows := make([]flow, len(streams))
	for i, s := range streams {
		flows[i] = s.take(time.Now().Add(-flowWindow)).flow(flowWindow)
	}
	b.compareFlow("Still page", streams, flows)
	return nil
}

// raceMoving animates one browser at a time, since each takes most of a core.
// It gives the frames that Rigs sent.
func (b *bench) raceMoving(streams []*stream) (arrivals, error) {
	shown := make([]arrivals, len(streams))
	times, flows := make([]time.Duration, len(streams)), make([]flow, len(streams))
	for i, s := range streams {
		err := s.whileMoving(func() error {
			middle, err := medians(movingRounds, s.trial(s.key("a")))
			if err != nil {
				return err
			}
			start := time.Now()
			time.Sleep(flowWindow)
			if shown[i] = s.take(start); len(shown[i]) == 0 {
				return fmt.Errorf("%s: an animation gave no frames", s.name)
			}
			times[i], flows[i] = middle[0], shown[i].flow(time.Since(start))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	b.compareLatency("Key to pixel, animating page", streams, times...)
	b.compareFlow("Animating page", streams, flows)
	return shown[0], nil
}

func (b *bench) compareLatency(what string, streams []*stream, times ...time.Duration) {
	b.faster(what, times[0], streams[1].name, times[1], target{atLeast: 2})
	b.within("", times[0], streams[2].name, times[2], target{})
}

func (b *bench) compareFlow(what string, streams []*stream, flows []flow) {
	for i := 1; i < len(streams); i++ {
		b.rows = append(b.rows, []string{what, flows[0].String(), fmt.Sprintf("%s: %s", streams[i].name, flows[i]), "", ""})
		what = ""
	}
}

// flow is what a socket delivers in a second.
type flow struct{ frames, bytes float64 }

func (f flow) String() string {
	if f.frames == 0 {
		return "no frames"
	}
	return fmt.Sprintf("%.1f frames/s, %.0f kB each, %.2f MB/s", f.frames, f.bytes/f.frames/1e3, f.bytes/1e6)
}
