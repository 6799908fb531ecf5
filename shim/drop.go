package shim

import (
	"bytes"
	"context"
	"crypto/sha256"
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
	if request.Key == "" {
		return s.land(ctx, request, &incomingDrop{stream: stream, digest: io.Discard})
	}
	in, err := s.rigs.find(request.Ref)
	if err != nil {
		return link.Dropped{}, err
	}
	for slot := (link.ActRequest{Key: request.Key, Extends: true}); ; {
		e, first, err := in.ledger.begin(slot)
		if err != nil {
			return link.Dropped{}, err
		}
		if first {
			return s.landFirst(ctx, request, stream, func(kept []byte, err error) {
				if err != nil {
					in.ledger.forget(slot) // A drop that fails leaves nothing, so a repeat runs.
				}
				in.ledger.settle(e, kept, err)
			})
		}
		if kept, err := in.ledger.await(ctx, e); err == nil {
			return repeatDrop(kept, stream)
		} else if ctx.Err() != nil || rig.HasCode(err, rig.OutcomeUnknown) {
			return link.Dropped{}, err
		}
	}
}

// keptDrop is what the ledger keeps of a drop.
type keptDrop struct {
	Dropped link.Dropped
	Digest  []byte
}

func (s *Shim) landFirst(ctx context.Context, request link.DropRequest, stream *wire.Stream, settle func([]byte, error)) (link.Dropped, error) {
	digest := sha256.New()
	dropped, err := s.land(ctx, request, &incomingDrop{stream: stream, digest: digest})
	if err != nil {
		settle(nil, err)
	} else {
		settle(wire.Marshal(keptDrop{dropped, digest.Sum(nil)}))
	}
	return dropped, err
}

// repeatDrop reads a drop only to check that it is the one that was kept.
func repeatDrop(kept []byte, stream *wire.Stream) (link.Dropped, error) {
	var first keptDrop
	digest := sha256.New()
	incoming := &incomingDrop{stream: stream, digest: digest}
	err := wire.Unmarshal(kept, &first)
	for err == nil {
		_, _, err = incoming.next()
	}
	switch {
	case !errors.Is(err, io.EOF):
		return link.Dropped{}, err
	case !bytes.Equal(digest.Sum(nil), first.Digest):
		return link.Dropped{}, rig.FieldError("Idempotency-Key", "was already used for other files; use a new key for a new drop")
	}
	return first.Dropped, nil
}

func (s *Shim) land(ctx context.Context, request link.DropRequest, incoming *incomingDrop) (link.Dropped, error) {
	return transfer(ctx, s, request.Ref, request.Actor, rig.Mutate, func(ctx context.Context, m *machine.Machine, f folders) (link.Dropped, error) {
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
	// digest is given every part and all content, and never fails.
	digest io.Writer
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
			_, _ = d.digest.Write(data)
			return wire.Data, data, d.count(len(data))
		}
		_, _ = fmt.Fprintf(d.digest, "%d %q", d.fileBytes, data)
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
