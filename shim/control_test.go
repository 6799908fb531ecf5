package shim

import (
	"context"
	"errors"
	"testing"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
)

// slowDriver answers each release with err.
type slowDriver struct {
	surface.Driver
	err error
}

func (d *slowDriver) ReleaseInput(context.Context) error { return d.err }

func TestATakeoverFailsUntilInputIsReleased(t *testing.T) {
	in, err := newInstance(link.OpenRequest{Model: rig.Model{Kind: rig.Desktop}}, func(link.Status) {})
	if err != nil {
		t.Fatal(err)
	}
	driver := &slowDriver{err: context.DeadlineExceeded}
	in.machine = &machine.Machine{Driver: driver}
	for range 2 {
		if err := in.setControl(t.Context(), heldBy("ann", 1, false)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a takeover of a frozen guest gave %v, want a timeout", err)
		}
	}
	driver.err = nil
	if err := in.setControl(t.Context(), heldBy("ann", 1, false)); err != nil {
		t.Errorf("a takeover of a guest that answers gave %v", err)
	}
}
