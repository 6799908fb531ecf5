package qemu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/backend/patch"
	"github.com/rigs/rigs/shim/backend/sparse"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxLayers bounds those of a capture, to which each generation adds one.
	maxLayers = 8
	mergePoll = 10 * time.Millisecond
	// spareDiskBytes is what a capture leaves free for the running machines.
	spareDiskBytes = 1 << 30
)

// capture implements backend.Capture.
type capture struct {
	origin
	// state is that of the devices, with no memory and no heading.
	state   *part
	closing sync.Once
}

var _ backend.Capturer = (*machine)(nil)

func (o origin) content() patch.Memory {
	content := patch.Memory{Base: o.memory.File, Extents: o.extents, Bytes: int64(o.image.spec.Size.MemoryMB) << 20}
	if o.patch != nil {
		content.Patch = o.patch.File
	}
	return content
}

func (b *Backend) canCapture() error {
	if b.config.Packs.Arch != amd64 {
		return rig.Errorf(rig.Unsupported, "only x86-64 machines can be saved")
	}
	return nil
}

// Capture implements backend.Capturer. It changes nothing that the machine
// relies on, and its files have no names, so no failure leaves a trace.
func (m *machine) Capture(ctx context.Context, hold func(read func() error) error) (backend.Capture, error) {
	m.copying.Lock()
	defer m.copying.Unlock()
	if m.origin.memory == nil {
		return nil, rig.Errorf(rig.Unsupported, "only a machine that was restored from a snapshot can be captured")
	}
	if err := m.origin.image.backend.canCapture(); err != nil {
		return nil, err
	}
	if err := m.boundLayers(ctx); err != nil {
		return nil, fmt.Errorf("merge the disk's layers: %w", err)
	}
	before := m.origin.content()
	if m.mapping == (patch.Mapping{}) {
		var err error
		if m.mapping, err = patch.Find(m.process.Pid, before); err != nil {
			return nil, err
		}
	}
	var state, top *part
	var after patch.Memory
	pages, err := sealedFile("patch", before.Bytes, func(pages *os.File) error {
		var changed []sparse.Extent
		err := hold(func() (err error) {
			if state, err = m.saveState(context.WithoutCancel(ctx)); err != nil {
				return err
			}
			var disk errgroup.Group
			disk.Go(func() (err error) {
				top, err = m.copyTop()
				return err
			})
			changed, err = m.mapping.CopyChanges(pages)
			// Had it died, its process id could have been another's.
			return errors.Join(err, disk.Wait(), m.process.Signal(unix.Signal(0)))
		})
		if err == nil {
			after, err = before.Amend(pages, changed)
		}
		return err
	})
	if err != nil {
		parts{state, top}.release()
		return nil, err
	}
	c := &capture{origin: origin{image: m.origin.image, memory: m.origin.memory}, state: state}
	if !m.merged {
		c.layers = slices.Clone(m.origin.layers)
	}
	c.all().hold()
	c.patch, c.extents, c.layers = newPart(pages, false), after.Extents, append(c.layers, top)
	return c, nil
}

// boundLayers has a machine with too many layers pull them into its own, as it runs.
func (m *machine) boundLayers(ctx context.Context) error {
	if m.merged || len(m.origin.layers) < maxLayers {
		return nil
	}
	var bytes uint64
	for _, layer := range m.origin.layers {
		more, err := backend.Allocated(layer.File)
		if err != nil {
			return err
		}
		bytes += more
	}
	release, err := reserveRoom(m.disk, bytes)
	if err != nil {
		return err
	}
	defer release()
	// The job cannot be left behind, as the next capture would meet it.
	ctx = context.WithoutCancel(ctx)
	err = m.monitor.run(ctx, command{Execute: "block-stream", Arguments: arguments{
		"job-id": "merge", "device": "disk", "base-node": "layer0", "backing-file": "base", "auto-dismiss": false,
	}})
	var jobs []struct{ Status, Error string }
	for err == nil && (len(jobs) == 0 || jobs[0].Status != "concluded") {
		err = errors.Join(pace.Sleep(ctx, mergePoll), m.monitor.run(ctx, command{Execute: "query-jobs", result: &jobs}))
	}
	if err == nil {
		err = m.monitor.run(ctx, command{Execute: "job-dismiss", Arguments: arguments{"id": "merge"}})
	}
	if err == nil && jobs[0].Error != "" {
		err = errors.New(jobs[0].Error)
	}
	m.merged = err == nil
	return err
}

// saveState uses a command that was made for Xen and needs none. A migration
// would write all of a private memory too, and leave the disks inactive.
func (m *machine) saveState(ctx context.Context) (*part, error) {
	state, err := sealedFile("state", 0, func(file *os.File) error {
		// QEMU takes a descriptor only in the mode that it would have opened it in.
		sink, err := os.OpenFile(procPath(file), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer sink.Close()
		var set struct {
			ID int `json:"fdset-id"`
		}
		if err := m.monitor.run(ctx, command{Execute: "add-fd", file: sink, result: &set}); err != nil {
			return err
		}
		save := command{Execute: "xen-save-devices-state", Arguments: arguments{"filename": fmt.Sprint("/dev/fdset/", set.ID), "live": false}}
		return errors.Join(m.monitor.run(ctx, save), m.monitor.run(ctx, command{Execute: "remove-fd", Arguments: arguments{"fdset-id": set.ID}}))
	})
	if err != nil {
		return nil, err
	}
	return newPart(state, false), nil
}

// copyTop copies the machine's own layer. Freezing that would be quicker, but
// would leave its QEMU able to write to the disk of others.
func (m *machine) copyTop() (*part, error) {
	source, err := reopen(m.disk)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	stat, err := source.Stat()
	if err != nil {
		return nil, err
	}
	return m.origin.image.frozenLayer(stat.Size(), func(layer *os.File) error {
		// This shares the blocks, on a file system that can.
		_, err := io.CopyN(layer, source, stat.Size())
		return err
	})
}

// frozenLayer makes a layer to which no descriptor can write once fill has run.
func (i *image) frozenLayer(size int64, fill func(*os.File) error) (*part, error) {
	layer, err := namelessFile(i.backend.config.RunDir, nil)
	if err != nil {
		return nil, err
	}
	defer layer.Close()
	release, err := reserveRoom(layer, uint64(size))
	if err != nil {
		return nil, err
	}
	defer release()
	if err := errors.Join(layer.Truncate(size), fill(layer), layer.Chmod(0o400)); err != nil {
		return nil, fmt.Errorf("copy the disk: %w", err)
	}
	frozen, err := reopen(layer)
	if err != nil {
		return nil, err
	}
	return newPart(frozen, false), nil
}

// Start implements backend.Capture.
func (c *capture) Start(ctx context.Context) (backend.Machine, error) {
	var patchFD int
	m, err := c.launch(func(v *invocation) {
		v.add("-S", "-global", "migration.send-configuration=off", "-machine", "suppress-vmdesc=on")
		if c.patch != nil {
			patchFD = v.pass(c.patch.File)
		}
	})
	if err != nil {
		return nil, err
	}
	if c.patch != nil {
		err = m.applyPatch(ctx, patchFD)
	}
	if err == nil {
		err = m.loadState(ctx, c.state.File)
	}
	if err != nil {
		return nil, fmt.Errorf("start from a capture: %w", m.abandon(err))
	}
	return m, nil
}

func (m *machine) applyPatch(ctx context.Context, fd int) (err error) {
	// By the time that QEMU answers, it has mapped the memory.
	if err := m.monitor.run(ctx, command{Execute: "query-status"}); err != nil {
		return err
	}
	if m.mapping, err = patch.Find(m.process.Pid, m.origin.content()); err != nil {
		return err
	}
	return m.mapping.Apply(fd, m.origin.extents)
}

// Memory implements backend.Capture.
func (c *capture) Memory() (uint64, error) { return c.inMemory().share() }

// Close implements backend.Capture.
func (c *capture) Close() error {
	c.closing.Do(append(c.all(), c.state).release)
	return nil
}
