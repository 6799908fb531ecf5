package desktop

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

// releaseLimit bounds the letting go of keys on a desktop that has frozen.
const releaseLimit = 5 * time.Second

// input performs steps. If they stop halfway, it leaves nothing down.
func (d *driver) input(ctx context.Context, steps ...guest.Step) (guest.PointerState, error) {
	// A browser's shortcuts overtake the keys that its page has yet to handle.
	typing := steps[0].Kind == guest.Type
	overtakesText := d.typedAhead.Swap(typing && len(steps[0].Text) > utf8.UTFMax) && !typing
	// A program goes on reading keys while it fetches a paste.
	if overtakesPaste := d.pasting.Swap(slices.ContainsFunc(steps, pastes)); overtakesText || overtakesPaste {
		_ = d.settle(ctx) // whatever fails this fails the input too
	}
	defer d.inputs.Add(1)
	state, err := d.guest.Input(ctx, steps, d.inject)
	if err != nil && !rig.HasCode(err, rig.Invalid) {
		_ = d.ReleaseInput(context.WithoutCancel(ctx)) // the first failure is the one to tell
	}
	return state, err
}

func pastes(step guest.Step) bool {
	const insert = 0xff63
	return step.Kind == guest.Tap && len(step.Keys) > 1 && slices.Contains([]rig.Keysym{'v', 'V', insert}, step.Keys[len(step.Keys)-1])
}

// ReleaseInput implements surface.Releaser.
func (d *driver) ReleaseInput(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, releaseLimit)
	defer cancel()
	defer d.inputs.Add(1)
	d.buttonKeys.Store(nil)
	if _, err := d.guest.Input(ctx, []guest.Step{{Kind: guest.ReleaseAll}}, d.inject); err != nil && !guest.IsNoDisplay(err) {
		return fmt.Errorf("release keys and buttons: %w", err)
	}
	return nil
}

func (a *action) key(ctx context.Context, args *rig.ChordArgs) (rig.Result, error) {
	chords, err := rig.ParseChords(args.Text)
	if err != nil {
		return rig.Result{}, err
	}
	var steps []guest.Step
	for range args.Repeat {
		for _, chord := range chords {
			steps = append(steps, guest.Step{Kind: guest.Tap, Keys: chord, Count: 1})
		}
	}
	if len(chords) == 1 {
		steps, steps[0].Count = steps[:1], args.Repeat
	}
	_, err = a.input(ctx, steps...)
	return rig.Result{Text: fmt.Sprintf("Pressed %q.", args.Text)}, err
}

func (a *action) holdKey(ctx context.Context, args *rig.HoldKeyArgs) (rig.Result, error) {
	chords, err := rig.ParseChords(args.Text)
	if err == nil {
		_, err = a.input(ctx, guest.Step{Kind: guest.KeysDown, Keys: chords[0]})
	}
	if err != nil {
		return rig.Result{}, err
	}
	// Cut short, the sleep fails the input after it, which lets go.
	_ = pace.Sleep(ctx, rig.Seconds(args.Duration))
	_, err = a.input(ctx, guest.Step{Kind: guest.KeysUp, Keys: chords[0]})
	return rig.Result{Text: fmt.Sprintf("Held %q for %g s.", args.Text, args.Duration)}, err
}

func (a *action) typeText(ctx context.Context, args *rig.TypeArgs) (rig.Result, error) {
	for _, r := range args.Text {
		if _, ok := rig.RuneKeysym(r); !ok {
			return rig.Result{}, rig.FieldError("text", "holds the control character %U, which no key types; use key", r)
		}
	}
	_, err := a.input(ctx, guest.Step{Kind: guest.Type, Text: args.Text})
	return rig.Result{Text: fmt.Sprintf("Typed %d characters.", utf8.RuneCountInString(args.Text))}, err
}
