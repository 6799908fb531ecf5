package desktop

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

const (
	// copiedFilesTarget is what file managers paste.
	copiedFilesTarget = "x-special/gnome-copied-files"
	// staleReadLimit keeps a program that hangs from holding a press up.
	staleReadLimit = 250 * time.Millisecond
)

var (
	_ surface.Clipboard = (*driver)(nil)
	_ surface.Dragger   = (*driver)(nil)
	_ surface.Deliverer = (*driver)(nil)
	_ surface.Forgetter = (*driver)(nil)
)

// ReadClipboard implements surface.Clipboard.
func (d *driver) ReadClipboard(ctx context.Context) (content rig.Clipboard, err error) {
	// The input before may be the one that copies.
	if err := d.settle(ctx); err != nil {
		return content, err
	}
	target, text, err := d.readWhole(ctx, guest.Clipboard, rig.MaxClipboardTextBytes, append(slices.Clone(guest.TextTargets), latinTarget)...)
	if err != nil {
		return content, err
	}
	content.Text = decodeText(target, text)
	target, image, err := d.readWhole(ctx, guest.Clipboard, rig.MaxClipboardImageBytes, rig.PNG, rig.JPEG)
	if err != nil {
		return content, err
	}
	if target != "" {
		content.Image = &rig.ClipboardImage{MediaType: target, Content: image}
	}
	content.Files, err = d.readFiles(ctx, guest.Clipboard)
	return content, err
}

func (d *driver) readWhole(ctx context.Context, selection guest.Selection, limit int, targets ...string) (target string, content []byte, err error) {
	selected, content, err := d.guest.ReadSelection(ctx, guest.SelectionRequest{Selection: selection, Targets: targets, Limit: limit})
	if selected.Truncated {
		return "", nil, rig.Errorf(rig.TooLarge, "the clipboard holds more than %d MiB of %s", limit>>20, selected.Target)
	}
	return selected.Target, content, err
}

// readFiles gives the guest's own files among a selection's URIs.
func (d *driver) readFiles(ctx context.Context, selection guest.Selection) (paths []string, err error) {
	_, list, err := d.readWhole(ctx, selection, rig.MaxClipboardTextBytes, fileTarget)
	for line := range strings.Lines(string(list)) {
		uri, err := url.Parse(strings.Trim(line, "\r\n\x00"))
		if err == nil && uri.Scheme == "file" && (uri.Host == "" || uri.Host == "localhost") && path.IsAbs(uri.Path) {
			paths = append(paths, uri.Path)
		}
	}
	if len(paths) > rig.MaxDropFiles {
		return nil, rig.Errorf(rig.TooLarge, "at most %d files can be taken out at once", rig.MaxDropFiles)
	}
	return paths, err
}

// WriteClipboard implements surface.Clipboard.
func (d *driver) WriteClipboard(ctx context.Context, content rig.Clipboard) error {
	var forms []guest.Form
	if len(content.Files) > 0 {
		uris := make([]string, len(content.Files))
		for i, file := range content.Files {
			uris[i] = (&url.URL{Scheme: "file", Path: file}).String()
		}
		forms = append(forms,
			guest.Form{Targets: []string{fileTarget}, Content: []byte(strings.Join(uris, "\r\n") + "\r\n")},
			guest.Form{Targets: []string{copiedFilesTarget}, Content: []byte("copy\n" + strings.Join(uris, "\n"))})
	}
	if content.Text != "" {
		forms = append(forms, guest.Form{Targets: guest.TextTargets, Content: []byte(content.Text)})
	}
	if content.Image != nil {
		forms = append(forms, guest.Form{Targets: []string{content.Image.MediaType}, Content: content.Image.Content})
	}
	// The input before may be one that pastes or copies.
	if err := d.settle(ctx); err != nil {
		return err
	}
	return d.guest.OfferSelection(ctx, guest.Clipboard, forms...)
}

// Deliver implements surface.Deliverer. The paths go as text too, for a shell or a file dialog.
func (d *driver) Deliver(ctx context.Context, paths []string, _ *rig.Point) (rig.Delivery, error) {
	return rig.ByClipboard, d.WriteClipboard(ctx, rig.Clipboard{Text: strings.Join(paths, "\n"), Files: paths})
}

// noteStaleDrag runs before a press, since a program may keep what it dragged last.
func (d *driver) noteStaleDrag(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, staleReadLimit)
	defer cancel()
	if stale, err := d.readFiles(ctx, guest.Dragged); err == nil {
		d.staleDrag.Store(&stale)
	} else {
		d.staleDrag.Store(nil)
	}
}

// Dragged implements surface.Dragger.
func (d *driver) Dragged(ctx context.Context) ([]string, error) {
	stale := d.staleDrag.Load()
	if stale == nil || d.buttonKeys.Load() == nil {
		return nil, nil
	}
	paths, err := d.readFiles(ctx, guest.Dragged)
	if slices.Equal(paths, *stale) {
		paths = nil
	}
	return paths, err
}

// Forget implements surface.Forgetter, since a person may have pasted a password.
func (d *driver) Forget(ctx context.Context) error {
	// Their last input may be a copy that its program has yet to make.
	err := d.settle(ctx)
	for _, selection := range selections {
		err = errors.Join(err, d.guest.OfferSelection(ctx, selection))
	}
	return err
}
