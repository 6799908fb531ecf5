package guest

import (
	"bytes"
	"context"
	"slices"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// The agent's calls on X selections.
const (
	// ReadSelectionMethod sends the content as Data frames.
	ReadSelectionMethod  wire.Method[SelectionRequest, Selected] = "read_selection"
	OfferSelectionMethod wire.Method[SelectionOffer, wire.None]  = "offer_selection"
)

// MaxSelectionBytes bounds what is read from a selection, or offered on one.
const MaxSelectionBytes = 16 << 20

// Selection is the name of an X selection.
type Selection string

// The selections.
const (
	Clipboard Selection = "CLIPBOARD"
	Primary   Selection = "PRIMARY"
	// Dragged holds what is being dragged, and often what was dragged last.
	Dragged Selection = "XdndSelection"
)

// TextTargets are the targets that hold UTF-8 text.
var TextTargets = []string{"UTF8_STRING", "text/plain;charset=utf-8", "text/plain"}

// SelectionRequest reads the first of Targets that a selection's owner offers.
type SelectionRequest struct {
	Selection Selection
	// Targets are such as "image/png" or "text/uri-list".
	Targets []string
	// Limit is the most bytes to read, up to MaxSelectionBytes.
	Limit int
}

// Selected describes what was read.
type Selected struct {
	// Target is empty if the selection has no owner, or none of the targets.
	Target    string
	Truncated bool
}

// ReadSelection gives a selection's content.
func (c *Client) ReadSelection(ctx context.Context, request SelectionRequest) (Selected, []byte, error) {
	request.Limit = min(request.Limit, MaxSelectionBytes)
	var content bytes.Buffer
	keep := writeWithin(request.Limit, &content)
	selected, err := call(ctx, c, ReadSelectionMethod, request, flow{sink: func(channel wire.Channel, data []byte) error {
		if content.Len()+len(data) > bulk.Small {
			if err := bulk.Await(ctx, request.Limit); err != nil {
				return err
			}
		}
		return keep(channel, data)
	}})
	if err == nil && selected.Target != "" && !slices.Contains(request.Targets, selected.Target) {
		err = errMisbehaved("a target that was not asked for")
	}
	if err != nil {
		return Selected{}, nil, err
	}
	return selected, content.Bytes(), nil
}

// SelectionOffer is the forms of one thing.
type SelectionOffer struct {
	Selection Selection
	Forms     []Form
}

// Form is content, and the targets under which it is offered.
type Form struct {
	Targets []string
	Content []byte
}

// OfferSelection has the agent own a selection, until a program takes it.
func (c *Client) OfferSelection(ctx context.Context, selection Selection, forms ...Form) error {
	size := 0
	for _, form := range forms {
		size += len(form.Content)
	}
	if size > MaxSelectionBytes {
		return rig.Errorf(rig.TooLarge, "the clipboard takes at most %d MiB", MaxSelectionBytes>>20)
	}
	_, err := call(ctx, c, OfferSelectionMethod, SelectionOffer{Selection: selection, Forms: forms}, flow{})
	return err
}
