package shim

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
)

// cellar is the disk that a host gives to hibernated rigs.
type cellar struct {
	dir    string
	budget uint64
	used   atomic.Int64
	// saves bounds the captures that wait in memory to be written.
	saves *semaphore.Weighted
}

func newCellar(dataDir string, budget uint64) *cellar {
	return &cellar{dir: filepath.Join(dataDir, "rigs", "run"), budget: budget, saves: semaphore.NewWeighted(maxSaves)}
}

// check says why the cellar cannot take more bytes, if it cannot.
func (c *cellar) check(more uint64) error {
	if uint64(c.used.Load())+more > c.budget {
		return rig.Errorf(rig.NoCapacity, "its host keeps at most %s of hibernated rigs (--hibernation-disk)", humanize.IBytes(c.budget))
	}
	free, err := diskroom.Free(c.dir)
	if err == nil && free < diskFloor+more {
		return rig.Errorf(rig.NoCapacity, "its host's disk is down to the last %s, which is kept for running rigs", humanize.IBytes(diskFloor))
	}
	return err
}

// dormant is a saved machine in the cellar. Its file has no name and its key is
// only in memory, so neither outlives the shim.
type dormant struct {
	cellar *cellar
	needs  machine.Needs
	key    sealed.Key
	file   *os.File
	bytes  int64
}

// store keeps what produce writes, whole or not at all.
func (c *cellar) store(needs machine.Needs, produce func(io.Writer) error) (*dormant, error) {
	key, err := sealed.NewKey()
	if err := errors.Join(err, os.MkdirAll(c.dir, 0o700)); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(c.dir, "hibernated-")
	if err != nil {
		return nil, err
	}
	d := &dormant{cellar: c, needs: needs, key: key, file: file}
	if err = os.Remove(file.Name()); err == nil {
		err = key.Write(d, produce)
	}
	if err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

func (d *dormant) Write(data []byte) (int, error) {
	d.bytes += int64(len(data))
	d.cellar.used.Add(int64(len(data)))
	if err := d.cellar.check(0); err != nil {
		return 0, err
	}
	return d.file.Write(data)
}

func (d *dormant) read(consume func(io.Reader) error) error {
	return d.key.Read(io.NewSectionReader(d.file, 0, d.bytes), consume)
}

func (d *dormant) discard() {
	_ = d.file.Close() // Nothing in it is wanted.
	d.cellar.used.Add(-d.bytes)
}
