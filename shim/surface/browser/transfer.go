package browser

import (
	"context"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

var (
	_ surface.Clipboard  = (*driver)(nil)
	_ surface.Deliverer  = (*driver)(nil)
	_ surface.Downloader = (*driver)(nil)
)

// forPerson runs work on the current tab, and leaves the agent's reports alone.
func (d *driver) forPerson(ctx context.Context, work func(context.Context, *action) error) error {
	err := d.betweenActions(ctx, work)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := d.describe(err)
	return &failure
}

// withClipboard is forPerson once nothing of a private takeover is on the clipboard.
func (d *driver) withClipboard(ctx context.Context, work func(context.Context, *action) error) error {
	return d.forPerson(ctx, func(ctx context.Context, a *action) error {
		if err := a.emptyPrivateClipboard(ctx); err != nil {
			return err
		}
		return work(ctx, a)
	})
}

// ReadClipboard implements surface.Clipboard.
func (d *driver) ReadClipboard(ctx context.Context) (content rig.Clipboard, err error) {
	var held struct {
		Text     string `json:"text"`
		PNG      []byte `json:"png"`
		Oversize bool   `json:"oversize"`
	}
	err = d.withClipboard(ctx, func(ctx context.Context, a *action) error {
		limits := params{"textLimit": rig.MaxClipboardTextBytes, "imageLimit": rig.MaxClipboardImageBytes}
		return a.callWith(ctx, "exportClipboard", limits, &held, a.tab.EvalClipboard)
	})
	if held.Oversize || len(held.Text) > rig.MaxClipboardTextBytes || len(held.PNG) > rig.MaxClipboardImageBytes {
		return content, rig.Errorf(rig.TooLarge, "the clipboard holds more than %d MiB of text or %d MiB of image",
			rig.MaxClipboardTextBytes>>20, rig.MaxClipboardImageBytes>>20)
	}
	if content.Text = held.Text; len(held.PNG) > 0 {
		content.Image = &rig.ClipboardImage{MediaType: rig.PNG, Content: held.PNG}
	}
	return content, err
}

// WriteClipboard implements surface.Clipboard.
func (d *driver) WriteClipboard(ctx context.Context, content rig.Clipboard) error {
	if len(content.Files) > 0 {
		return &rig.Error{Code: rig.Unsupported, Field: "files", Detail: "a browser's clipboard takes no files; drop them on the page"}
	}
	return d.withClipboard(ctx, func(ctx context.Context, a *action) error {
		if content.Image == nil {
			_, err := a.writeClipboard(ctx, content.Text)
			return err
		}
		if err := a.callWith(ctx, "importImage", params{"text": content.Text, "image": content.Image}, nil, a.tab.EvalClipboard); err != nil {
			return err
		}
		// A clipboard that holds no images still takes the write.
		var kept bool
		err := a.callWith(ctx, "holdsImage", nil, &kept, a.tab.EvalClipboard)
		if err == nil && !kept {
			return &rig.Error{Code: rig.Unsupported, Field: "image", Detail: "this browser's clipboard holds no images; drop it as a file"}
		}
		return err
	})
}

// Deliver implements surface.Deliverer.
func (d *driver) Deliver(ctx context.Context, paths []string, at *rig.Point) (rig.Delivery, error) {
	delivery := rig.ByFolder
	if at == nil {
		return delivery, nil
	}
	err := d.forPerson(ctx, func(ctx context.Context, a *action) error {
		tab, ok := a.tab.(engine.DropTarget)
		if !ok {
			return rig.Errorf(rig.Unsupported, "this engine cannot drop a file on a page; give it to a file input with upload")
		}
		p, err := a.pointAt("the drop", at)
		if err != nil {
			return err
		}
		delivery = rig.ByDropEvent
		return promptlyDo(ctx, func(ctx context.Context) error { return tab.DropFiles(ctx, p.X, p.Y, paths) })
	})
	return delivery, err
}

// Downloads implements surface.Downloader.
func (d *driver) Downloads(ctx context.Context) (rig.DownloadsData, error) {
	result, err := (&action{driver: d}).downloads(ctx, &rig.DownloadsArgs{})
	data, _ := result.Data.(rig.DownloadsData)
	return data, err
}
