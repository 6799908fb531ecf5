package shim

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/rig"
)

// spareCheckBytes is how much is written between two looks at the disk.
const spareCheckBytes = 1 << 20

// sparing keeps a bucket on this host's disk from taking the room that rigs need.
func sparing(b bucket.Bucket) bucket.Bucket {
	if folder, ok := b.(bucket.Folder); ok {
		return sparingFolder{folder}
	}
	return b
}

type sparingFolder struct{ bucket.Folder }

func (f sparingFolder) Put(ctx context.Context, name string, content io.Reader) error {
	return f.Folder.Put(ctx, name, &sparingReader{from: content, dir: string(f.Folder)})
}

type sparingReader struct {
	from io.Reader
	dir  string
	// untilCheck counts bytes down.
	untilCheck int
}

func (r *sparingReader) Read(data []byte) (int, error) {
	if r.untilCheck <= 0 {
		free, err := diskroom.Free(r.dir)
		if err != nil {
			return 0, err
		}
		if free < diskFloor {
			return 0, rig.Errorf(rig.NoCapacity, "the archive's disk is down to the last %s, which is kept for running rigs; delete a snapshot or free some room", humanize.IBytes(diskFloor))
		}
		r.untilCheck = spareCheckBytes
	}
	n, err := r.from.Read(data)
	r.untilCheck -= n
	return n, err
}
