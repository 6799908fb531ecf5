package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/cast"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/replay"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
	"github.com/rigs/rigs/shim/tape"
	"github.com/rigs/rigs/shim/view"
)

// studio is a terminal's cast and a bucket that can fail, on synctest's clock.
type studio struct {
	bucket.Bucket
	objects sync.Map
	t       *testing.T
	cast    *cast.Cast
	shelf   replay.Shelf
	down    atomic.Bool
}

func inStudio(t *testing.T, test func(*testing.T, *studio)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		key, err := sealed.NewKey()
		if err != nil {
			t.Fatal(err)
		}
		s := &studio{t: t, cast: cast.New(link.Status{Phase: rig.Ready})}
		s.shelf = replay.Shelf{Bucket: s, Recording: link.Recording{Folder: "rig", Key: key, MaxBytes: 1 << 30}}
		test(t, s)
	})
}

func (s *studio) Put(_ context.Context, name string, content io.Reader) error {
	if s.down.Load() {
		return errors.New("the archive is down")
	}
	object, err := io.ReadAll(content)
	s.objects.Store(name, object)
	return err
}

func (s *studio) Get(_ context.Context, name string) (io.ReadCloser, error) {
	object, _ := s.objects.Load(name)
	if content, ok := object.([]byte); ok {
		return io.NopCloser(bytes.NewReader(content)), nil
	}
	return nil, fs.ErrNotExist
}

func (s *studio) record() (stop func()) {
	return replay.Record(s.t.Context(), s.cast, true, s.shelf, func(int64) {})
}

// print leaves time for a segment to be stored.
func (s *studio) print(text string) {
	s.cast.NewFeed()([]byte(text))
	time.Sleep(4 * time.Second)
}

// told gives each span as its gap or its feed. A key is followed by its recap.
func (s *studio) told() (story []string) {
	for from, more := 0, true; more; more = from != 0 {
		spans, next, err := s.shelf.Spans(s.t.Context(), from)
		if from = next; err != nil {
			s.t.Fatal(err)
		}
		for _, span := range spans {
			story = append(story, s.tell(span))
		}
	}
	return story
}

func (s *studio) tell(span tape.Span) (text string) {
	if span.Gap != "" {
		return "<" + string(span.Gap) + ">"
	}
	segment, err := s.shelf.Segment(s.t.Context(), span.Number)
	events, malformed := tape.Parse(segment)
	if err := errors.Join(err, malformed); err != nil {
		s.t.Fatal(err)
	}
	for _, event := range events {
		if event.Kind == tape.Feed {
			text += string(event.Data)
		} else if span.Key {
			text += "[" + string(event.Data) + "]"
		}
	}
	return strings.ReplaceAll(text, view.TerminalReset, "")
}

func (s *studio) expect(story ...string) {
	s.t.Helper()
	if diff := cmp.Diff(story, s.told()); diff != "" {
		s.t.Error(diff)
	}
}

func TestPrivateControlIsAGapAndIdleTimeIsNothing(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio) {
		defer s.record()()
		time.Sleep(time.Second)
		s.print("a")
		time.Sleep(time.Hour)
		s.expect("[]a")
		s.cast.SetControl(link.Control{Holder: "ada", Private: true})
		s.print("secret")
		s.cast.SetControl(link.Control{})
		time.Sleep(time.Second)
		s.print("b")
		s.expect("[]a", "<private>", "[a]b")
	})
}

func TestAnotherHostGoesOnAcrossAPageOfTheIndex(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio) {
		stop := s.record()
		for range 257 {
			s.print("a")
		}
		stop()
		s.cast = cast.New(link.Status{})
		s.cast.NewFeed()([]byte("b"))
		s.record()()
		story := s.told()
		if len(story) != 258 || story[257] != "b[b]" {
			t.Fatalf("%d spans end with %q", len(story), story[len(story)-1])
		}
		for keyed := range slices.Chunk(story[:256], 8) {
			if !strings.Contains(keyed[0], "[") || keyed[7] != "a" {
				t.Fatalf("eight segments are %q, and want one key", keyed)
			}
		}
	})
}

func TestItStopsForGoodAtItsSize(t *testing.T) {
	inStudio(t, func(_ *testing.T, s *studio) {
		s.shelf.MaxBytes = 1
		s.cast.NewFeed()([]byte("a"))
		for range 2 {
			stop := s.record()
			time.Sleep(4 * time.Second)
			s.print("b")
			s.print("c")
			stop()
		}
		s.expect("a[a]", "<limit>")
	})
}

func TestAnOutageIsHeldBackAndThenStated(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio) {
		stop := s.record()
		s.down.Store(true)
		for i := range 20 {
			s.print(fmt.Sprintf("(%d)", i))
		}
		s.down.Store(false)
		time.Sleep(time.Minute)
		if story := strings.Join(s.told(), ""); !strings.Contains(story, "(10)") || !strings.Contains(story, "(19)") || strings.Contains(story, "<") {
			t.Errorf("a short outage left %q", story)
		}
		s.down.Store(true)
		for range 60 {
			s.print(strings.Repeat("x", view.ScrollbackBytes))
		}
		s.down.Store(false)
		time.Sleep(time.Minute)
		if story := s.told(); story[len(story)-2] != "<unstored>" {
			t.Errorf("a long outage ended with %.20q", story[len(story)-2:])
		}
		s.down.Store(true)
		s.print("lost")
		stop() // It must give up.
	})
}

func TestObjectsAreSealedToTheirNames(t *testing.T) {
	inStudio(t, func(t *testing.T, s *studio) {
		defer s.record()()
		s.print("a")
		s.print("b")
		second, stored := s.objects.Load("rig/segment-1")
		if !stored {
			t.Fatal("there is no second segment")
		}
		s.objects.Store("rig/segment-0", second)
		if segment, err := s.shelf.Segment(t.Context(), 0); err == nil {
			t.Errorf("another segment was read as this one: %q", segment)
		}
	})
}
