package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/wire"
)

func (s *Shim) dropFiles(ctx context.Context, request link.DropRequest, stream *wire.Stream) (link.Dropped, error) {
	return transfer(ctx, s, request.Ref, request.Actor, rig.Mutate, func(ctx context.Context, m *machine.Machine, f folders) (link.Dropped, error) {
		incoming := &incomingDrop{stream: stream}
		files, err := m.Guest.CreateFiles(ctx, f.drops, incoming.next)
		if err != nil {
			return link.Dropped{}, err
		}
		dropped, paths := link.Dropped{Delivery: rig.ByFolder}, make([]string, len(files))
		for i, file := range files {
			// A guest must not choose what its page is handed.
			paths[i] = path.Join(f.drops, path.Base(file.Path))
			dropped.Files = append(dropped.Files, link.File{Path: paths[i], Size: file.Size})
		}
		if driver, ok := m.Driver.(surface.Deliverer); ok && request.Deliver {
			// The files have landed, so a failure is a note.
			if delivery, err := driver.Deliver(ctx, paths, incoming.at); err != nil {
				dropped.Note = err.Error()
			} else {
				dropped.Delivery = delivery
			}
		}
		return dropped, nil
	})
}

// incomingDrop turns a gateway's frames into the guest's, within the limits.
type incomingDrop struct {
	stream *wire.Stream
	at     *rig.Point
	// name and fileBytes are those of the file under way.
	name                        string
	files, fileBytes, dropBytes int
}

func (d *incomingDrop) next() (wire.Channel, []byte, error) {
	for {
		channel, data, err := d.stream.Recv()
		switch {
		case errors.Is(err, io.EOF) && d.files == 0:
			return 0, nil, rig.FieldError("file", "is required: a drop needs at least one")
		case err != nil:
			return 0, nil, err
		case channel != wire.Part:
			return wire.Data, data, d.count(len(data))
		}
		var part link.DropPart
		if err := wire.Unmarshal(data, &part); err != nil {
			return 0, nil, fmt.Errorf("decode a drop's part: %w", err)
		}
		if part.At != nil {
			d.at = part.At
			continue
		}
		if d.files++; d.files > rig.MaxDropFiles {
			return 0, nil, rig.Errorf(rig.TooLarge, "a drop takes at most %d files", rig.MaxDropFiles)
		}
		d.name, d.fileBytes = safeName(part.Name), 0
		return wire.Part, []byte(d.name), nil
	}
}

func (d *incomingDrop) count(size int) error {
	d.fileBytes, d.dropBytes = d.fileBytes+size, d.dropBytes+size
	switch {
	case d.fileBytes > rig.MaxCopyBytes:
		return errFileTooLarge(d.name)
	case d.dropBytes > rig.MaxDropBytes:
		return rig.Errorf(rig.TooLarge, "a drop takes at most %d MiB", rig.MaxDropBytes>>20)
	}
	return nil
}
