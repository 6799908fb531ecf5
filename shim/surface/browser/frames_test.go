package browser

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// hall is a tab whose every frame gives the same answer, and so may hold frames without end.
type hall struct {
	engine.Tab
	answer  string
	frame   engine.Frame
	entered int
}

func (h *hall) Eval(_ context.Context, _ engine.Frame, expression string) (string, error) {
	if strings.Contains(expression, `"survey"`) {
		return `{}`, nil
	}
	return `{"value":` + h.answer + `}`, nil
}

func (h *hall) Child(context.Context, engine.Frame, engine.Handle) (engine.Frame, error) {
	h.entered++
	return h.frame, nil
}

func (h *hall) gather(ctx context.Context, args rig.ExtractArgs) (content, error) {
	return (&action{driver: &driver{}, tab: h}).gather(ctx, &args)
}

func TestAnExtractStopsEnteringHeavyFrames(t *testing.T) {
	heavy := strings.Repeat("x", maxGatheredBytes/32)
	for kind, answer := range map[string]string{
		"text": `{"frames":["f"],"secrets":["` + heavy + `"]}`,
		"a11y": `{"nodes":[{"r":"` + engine.RoleFrame + `","i":"f","u":"` + heavy + `"}]}`,
	} {
		tab := &hall{answer: answer}
		whole, err := tab.gather(t.Context(), rig.ExtractArgs{Kind: kind})
		assert.NilError(t, err)
		assert.Assert(t, whole.Cut && tab.entered == 31, "%s: entered %d frames", kind, tab.entered)
	}
}

func TestFramesWithLongIDsAreLeftOut(t *testing.T) {
	long := strings.Repeat("x", maxScopeBytes)
	for _, tab := range []*hall{{answer: `{"frames":["f"]}`, frame: engine.Frame(long)}, {answer: fmt.Sprintf(`{"frames":["%.200s"]}`, long)}} {
		whole, err := tab.gather(t.Context(), rig.ExtractArgs{Kind: "text"})
		assert.NilError(t, err)
		assert.Equal(t, whole.Text, "")
	}
}

func FuzzTrees(f *testing.F) {
	f.Add(`{"nodes":[{"r":"generic"},{"d":1,"r":"link","n":"a\nb","u":"/","i":"1","s":["checked"]},{"d":2,"r":"text","n":"c"}]}`, "")
	f.Add(`{"nodes":[{"r":"textbox","v":"x","i":"2"}]}`, "field")
	f.Fuzz(func(t *testing.T, answer, query string) {
		args := rig.ExtractArgs{Kind: "a11y"}
		args.Query = query
		whole, _ := (&hall{answer: answer}).gather(t.Context(), args)
		for line := range strings.Lines(whole.Text) {
			assert.Assert(t, strings.HasPrefix(strings.TrimLeft(line, " "), "- "), "a page wrote a line of its own: %q", line)
		}
	})
}

func FuzzAddresses(f *testing.F) {
	f.Add("https://me:pw@shop.test/a b?password=1#<x>")
	f.Fuzz(func(t *testing.T, raw string) {
		address := new(driver).address(raw)
		assert.Assert(t, !strings.ContainsAny(address, " \n<>") && len(address) <= maxAddressBytes+len("…"), address)
	})
}
