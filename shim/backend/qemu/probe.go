package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rigs/rigs/shim/backend/confine"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

var (
	probeSize = rig.Size{MemoryMB: 256, VCPUs: 2}
	// A working accelerator boots the probe in about a second.
	probeDeadlines = map[Accelerator]time.Duration{KVM: 15 * time.Second, HVF: 15 * time.Second, TCG: 2 * time.Minute}
)

const (
	verdictName = "failure"
	// hangMemory is short, since a guest also misses its deadline on a host that is busy.
	hangMemory = 10 * time.Minute
)

// Check implements backend.Backend. A device that opens may still hang every
// guest, as under some nested hypervisors, so it boots one. A pass stands
// until the host reboots.
func (b *Backend) Check(ctx context.Context, progress pack.Progress) error {
	h, err := b.host()
	if err != nil {
		return err
	}
	if b.config.Accelerator != TCG {
		if err := checkAccelerator(); err != nil {
			return err
		}
	}
	boot, err := bootID()
	if err != nil {
		return err
	}
	label := "probe-" + b.Name()
	key := pack.Key(label, boot, h.version)
	forgetOldHang(b.config.Packs, key)
	_, err = b.config.Packs.Ensure(ctx, key, progress, func(dir string, progress pack.Progress) error {
		failure, err := b.probe(ctx, probeDeadlines[b.config.Accelerator], progress)
		if err != nil {
			return err
		}
		return errors.Join(b.config.Packs.Trim(label, 0), os.WriteFile(dir+"/"+verdictName, []byte(failure), 0o600))
	})
	if err != nil {
		return err
	}
	failure, err := os.ReadFile(b.config.Packs.Path(key, verdictName))
	if len(failure) > 0 {
		return fmt.Errorf("%s; to try again before %v have passed, run `rig image rm %s`", failure, hangMemory, key)
	}
	return err
}

func forgetOldHang(packs *pack.Store, key string) {
	if verdict, err := os.Stat(packs.Path(key, verdictName)); err == nil && verdict.Size() > 0 && time.Since(verdict.ModTime()) > hangMemory {
		_ = packs.Remove(key) // Another shim may have been first.
	}
}

// probe boots a guest with no disk, and says why if it did not come up in time.
func (b *Backend) probe(ctx context.Context, limit time.Duration, progress pack.Progress) (failure string, err error) {
	kernel, err := b.config.Packs.Kernel(ctx, progress)
	if err != nil {
		return "", err
	}
	progress("testing " + b.Name() + " with a small guest")
	v := invocation{args: b.board(probeSize)}
	v.attachMemory(probeSize, nil, false)
	m, err := b.boot(v, confine.Policy{}, kernel, guest.Boot{Probe: true})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, m.Destroy()) }()
	hung, err := m.console.AwaitProbe(ctx, m, limit)
	if hung {
		return fmt.Sprintf("a test guest hung for %v", limit), nil
	}
	// A quick failure is cheap to find again, and may be fixed meanwhile.
	return "", err
}
