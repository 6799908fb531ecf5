package soak

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// everyKind is how many lives it takes to meet each kind of rig.
	everyKind = 30
	atOnce    = 8
	// maxFailures ends a run early. One fails the test, but the gauges are still worth reading.
	maxFailures = 20
)

var rigs = flag.Int("rigs", 2*len(endings), "how many rigs the soak opens; from 30 on, they are of every kind")

// soak is a `rig up` on a disk of its own.
type soak struct {
	*stack.Up
	disk     disk
	operator *client.Client
	// drowsy is the admin of a workspace whose rigs are soon idle.
	drowsy *client.Client
	// site is the one host that rigs may reach.
	site  string
	tally *tally
	// cgroups holds the name of each that a machine was seen to have.
	cgroups sync.Map
}

// tally counts the rigs of each sort, copies included.
type tally struct {
	mu     sync.Mutex
	bySort map[string]int
	total  int64
}

func (t *tally) add(sort string, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bySort[sort] += count
	t.total += int64(count)
}

func startSoak(t *testing.T) *soak {
	s := &soak{disk: newDisk(t), site: startSite(t)}
	flags := stacktest.ContainerHost("--archive-after", "1s", "--memory-overcommit", "16", "--metrics-listen", "127.0.0.1:0")
	flags = append(flags, stacktest.Loopback(t, siteName)...)
	if *rigs >= everyKind {
		flags = append(flags, "--allow-backend", "qemu-tcg")
	}
	s.Up = stacktest.Up(t, binaries, s.disk.path("data"), flags...)
	s.operator = s.Admin.WithToken(s.Credentials.OperatorToken)
	s.drowsy = s.Admin.WithToken(expect.OK(s.operator.CreateWorkspace(t.Context(), "drowsy")).In(t).AdminToken)
	settings := schema.SettingsChange{EgressGrantable: []string{s.site}}
	expect.OK(s.Admin.ChangeSettings(t.Context(), settings)).In(t)
	settings.IdleS = map[rig.Kind]int{rig.Terminal: 1}
	expect.OK(s.drowsy.ChangeSettings(t.Context(), settings)).In(t)
	return s
}

// run lives that many lives, and waits until every rig is archived.
func (s *soak) run(t *testing.T, lives int) {
	t.Helper()
	s.tally = &tally{bySort: map[string]int{}}
	var failed atomic.Int64
	all, ctx := errgroup.WithContext(t.Context())
	all.SetLimit(atOnce)
	for number := 0; number < lives && ctx.Err() == nil; number++ {
		if (number+1)%100 == 0 {
			t.Logf("life %d of %d begins", number+1, lives)
		}
		all.Go(func() error {
			if err := s.live(ctx, number); !assert.Check(t, err) && failed.Add(1) == maxFailures {
				return errors.New("too many lives have failed")
			}
			return nil
		})
	}
	assert.NilError(t, all.Wait())
	s.Admin.CloseIdleConnections()
	expect.Eventually(t, "every rig is archived", func() bool {
		now := s.readRedis(t)
		return now["Redis: rig"]+now["Redis: archive_queue"]+now["Redis: placements"] == 0
	})
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := startSoak(t)
	// The first rig of each kind loads what is then kept for the rest.
	s.run(t, min(*rigs, everyKind))
	s.read(t) // Pools of buffers take two collections to empty.
	before, began := s.read(t), time.Now()
	s.run(t, *rigs)
	t.Logf("%d rigs lived in %s: %v", s.tally.total, time.Since(began).Round(time.Second), s.tally.bySort)

	var after reading
	defer func() {
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if !strings.HasPrefix(name, "goroutines: ") || after[name] != before[name] {
				t.Logf("%-44s %12d → %d", name, before[name], after[name])
			}
		}
	}()
	expect.Success(t, "all is back at its baseline", func() error {
		after = s.read(t)
		return after.within(before, s.tally.total)
	})
}
