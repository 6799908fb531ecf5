package mobile

import (
	"context"
	"fmt"
	"image"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
)

const (
	dumpTimeout = time.Minute
	// maxDumpBytes bounds a ui_dump, and maxWordRunes each text in it.
	maxDumpBytes = 256 << 10
	maxWordRunes = 2000
	maxIndent    = 16
)

var errSlowDump = rig.Errorf(rig.ActionFailed, "the device did not list its screen within %v; take a screenshot instead", dumpTimeout)

// Element is one node of a screen's tree. All its text is the device's.
type Element struct {
	// Depth counts its ancestors.
	Depth int
	// Role is a class such as Button.
	Role string
	// Text is what it says, Label what describes it, and ID its developer's name for it.
	Text, Label, ID string
	// Traits are our own words, such as clickable, checked or disabled.
	Traits []string
	Bounds image.Rectangle
}

func (d *Driver) dump(ctx context.Context) (rig.Result, error) {
	if err := bulk.Await(ctx, lookBytes); err != nil {
		return rig.Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, dumpTimeout, errSlowDump)
	defer cancel()
	elements, err := d.handset.Elements(ctx)
	if err != nil {
		return rig.Result{}, err
	}
	if len(elements) > 0 && !elements[0].Bounds.In(bounds(d.Display())) {
		// The device may have been turned since it was last seen.
		if _, err := d.capture(ctx); err != nil {
			return rig.Result{}, err
		}
	}
	text, data := outline(elements, bounds(d.Display()))
	result := rig.Result{Text: rig.Fence(text), Data: data}
	if data.Truncated {
		result.Notes = []string{fmt.Sprintf("The list was cut at %d KiB.", maxDumpBytes>>10)}
	}
	return result, nil
}

// outline gives a line for each element that shows and says or does something,
// indented under those that hold it:
//
//	Button "Sign in" id="login" clickable (540, 1200)
func outline(elements []Element, screen image.Rectangle) (string, rig.UIDumpData) {
	var text strings.Builder
	var data rig.UIDumpData
	// parents holds the depths of the listed elements that enclose this one.
	var parents []int
	for _, e := range elements {
		for len(parents) > 0 && parents[len(parents)-1] >= e.Depth {
			parents = parents[:len(parents)-1]
		}
		showing := e.Bounds.Intersect(screen)
		if showing.Empty() || e.Text == "" && e.Label == "" && len(e.Traits) == 0 {
			continue
		}
		line := strings.Repeat(" ", min(len(parents), maxIndent)) + e.describe(showing.Min.Add(showing.Max).Div(2))
		if data.Truncated = text.Len()+len(line) >= maxDumpBytes; data.Truncated {
			break
		}
		text.WriteString(line + "\n")
		parents = append(parents, e.Depth)
		data.Elements++
	}
	return strings.TrimSuffix(text.String(), "\n"), data
}

// describe quotes the device's text, so that none of it can pass for a line or a point.
func (e Element) describe(tap image.Point) string {
	words := []string{strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, fmt.Sprintf("%.64s", e.Role))}
	if e.Label == e.Text {
		e.Label = ""
	}
	for _, part := range [][2]string{{"", e.Text}, {"label=", e.Label}, {"id=", e.ID}} {
		if name, value := part[0], part[1]; value != "" {
			if short := fmt.Sprintf("%.*s", maxWordRunes, value); len(short) < len(value) {
				value = short + "…"
			}
			words = append(words, fmt.Sprintf("%s%q", name, value))
		}
	}
	return fmt.Sprintf("%s (%d, %d)", strings.Join(append(words, e.Traits...), " "), tap.X, tap.Y)
}
