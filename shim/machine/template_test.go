package machine_test

import (
	"context"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/surface/terminal"
)

// unlucky kills the first machines that it boots for a snapshot.
type unlucky struct {
	backend.Backend
	image  backend.Image
	deaths int
}

func (u *unlucky) Image(ctx context.Context, spec backend.Spec, progress pack.Progress) (_ backend.Image, err error) {
	u.image, err = u.Backend.Image(ctx, spec, progress)
	return u, err
}

func (u *unlucky) Boot(ctx context.Context) (backend.Machine, error) { return u.image.Boot(ctx) }

func (u *unlucky) Snapshot(ctx context.Context, prepare func(backend.Machine) error, progress pack.Progress) (backend.Snapshot, error) {
	if u.deaths == 0 {
		return u.image.(backend.Snapshotter).Snapshot(ctx, prepare, progress)
	}
	u.deaths--
	doomed, err := u.Boot(ctx)
	if err != nil {
		return nil, err
	}
	go func() { _ = doomed.Destroy() }()
	return nil, prepare(doomed)
}

func TestAMachineThatStopsWhileBootingIsTriedOnceMore(t *testing.T) {
	qemu, err := machinetest.QEMU()
	assert.NilError(t, err)
	build := func(deaths int) (told string, err error) {
		spec := machine.Spec{
			Surface: terminal.Surface{}, Backend: &unlucky{Backend: qemu, deaths: deaths},
			Size: size, Packs: machinetest.Packs, Guard: egressdns.NewGuard(egressdns.Config{}),
		}
		_, err = machine.NewTemplate(t.Context(), spec, func(step string) { told += step + "\n" })
		return told, err
	}

	told, err := build(1)
	assert.NilError(t, err)
	assert.Assert(t, strings.Contains(told, "booting again, since the machine stopped (signal: killed)"), told)
	_, err = build(2)
	assert.ErrorContains(t, err, "the machine stopped (signal: killed)")
}
