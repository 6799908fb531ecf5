package fleet

import (
	"context"
	"time"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
)

// fenceTimeout covers cancelling actions, waking the machine and releasing its keys.
const fenceTimeout = 30 * time.Second

// DeliverControl returns once a rig's shim enforces the control. After a
// failure it is sent again at each roll call.
func (f *Fleet) DeliverControl(ctx context.Context, row store.Rig, control link.Control) error {
	_, err := call(ctx, f, row, link.SetControl, link.SetControlRequest{Ref: row.Ref(), Control: control}, fenceTimeout)
	return err
}

// reviewControl lapses an abandoned control, and brings the shim up to date.
func (f *Fleet) reviewControl(ctx context.Context, row store.Rig, shimEpoch int64) error {
	admission, err := f.store.ReviewControl(context.WithoutCancel(ctx), row, shimEpoch)
	if err == nil && admission.Seq != 0 {
		err = f.Witness(ctx, row, admission.Write(row.Ref()))
	}
	if err != nil || admission.Control.Epoch == shimEpoch {
		return err
	}
	return f.DeliverControl(ctx, row, admission.Control)
}

// Purged says what became of callers' code as private control began. A host that
// does not answer vouches for nothing.
func (f *Fleet) Purged(ctx context.Context, row store.Rig) link.Purge {
	purge, err := call(ctx, f, row, link.Purged, row.Ref(), callTimeout)
	if err != nil {
		return link.CodeMayRun
	}
	return purge
}
