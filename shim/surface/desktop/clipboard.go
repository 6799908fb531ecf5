package desktop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxClipboardBytes is as much as clipboard_write takes.
	maxClipboardBytes = 1 << 20
	// latinTarget is the only text that the oldest programs offer.
	latinTarget = "STRING"
	fileTarget  = "text/uri-list"
)

var selections = map[string]guest.Selection{"clipboard": guest.Clipboard, "primary": guest.Primary, "xdnd": guest.Dragged}

func (a *action) clipboardRead(ctx context.Context, args *rig.SelectionReadArgs) (rig.Result, error) {
	// The input before may be the one that copies.
	if err := a.settle(ctx); err != nil {
		return rig.Result{}, err
	}
	selected, content, err := a.guest.ReadSelection(ctx, guest.SelectionRequest{
		Selection: selections[args.Selection], Limit: maxClipboardBytes,
		Targets: slices.Concat(guest.TextTargets, []string{fileTarget, latinTarget}),
	})
	if err != nil {
		return rig.Result{}, err
	}
	if len(content) == 0 {
		return rig.Result{Text: fmt.Sprintf("The %s selection holds no text.", args.Selection), Data: rig.SelectionData{Empty: true}}, nil
	}
	if selected.Truncated {
		a.notes = append(a.notes, fmt.Sprintf("Only the first %d bytes are shown.", maxClipboardBytes))
		content = content[:rig.WholeRunes(content)]
	}
	return rig.Result{Text: rig.Fence(decodeText(selected.Target, content)), Data: rig.SelectionData{Truncated: selected.Truncated}}, nil
}

func decodeText(target string, content []byte) string {
	if target == latinTarget {
		content, _ = charmap.ISO8859_1.NewDecoder().Bytes(content) // Every byte is a character.
	}
	return strings.ToValidUTF8(string(content), "\uFFFD")
}

func (a *action) clipboardWrite(ctx context.Context, args *rig.ClipboardWriteArgs) (rig.Result, error) {
	// The input before may be one that pastes or copies.
	err := a.settle(ctx)
	if err == nil {
		err = a.guest.OfferSelection(ctx, guest.Clipboard, guest.Form{Targets: guest.TextTargets, Content: []byte(args.Text)})
	}
	return rig.Result{Text: fmt.Sprintf("The clipboard holds %d characters.", utf8.RuneCountInString(args.Text))}, err
}
