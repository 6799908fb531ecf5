package rigs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/fleet"
	"github.com/rigs/rigs/gateway/grant"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// fillFromSnapshot completes a request with what its snapshot fixes, if it names one.
func (s *Service) fillFromSnapshot(ctx context.Context, caller auth.Caller, request *schema.OpenRequest) error {
	if request.Snapshot == "" {
		return nil
	}
	record, err := s.Snapshot(ctx, caller, request.Snapshot)
	if err != nil {
		return err
	}
	model := record.Model()
	for _, fixed := range []struct {
		field   string
		differs bool
		is      any
	}{
		{"surface", request.Surface != "" && request.Model().Kind != model.Kind, "a " + model.Kind},
		{"engine", model.Engine != "" && differs(request.Engine, model.Engine), model.Engine},
		{"backend", differs(request.Backend, record.Backend), record.Backend},
		{"memory_mb", differs(request.MemoryMB, record.MemoryMB), record.MemoryMB},
		{"vcpus", differs(request.VCPUs, record.VCPUs), record.VCPUs},
		{"disk_mb", differs(request.DiskMB, record.DiskMB), record.DiskMB},
	} {
		if fixed.differs {
			return rig.FieldError(fixed.field, "differs from the snapshot's, which is %v; leave it out", fixed.is)
		}
	}
	if request.Image != "" {
		return rig.FieldError("image", "cannot be given with a snapshot, which has its own disk")
	}
	request.Snapshot, request.Surface, request.Exec = record.ID, record.Surface, cmp.Or(request.Exec, &record.Exec)
	request.Engine, request.Backend = cmp.Or(request.Engine, record.Engine), record.Backend
	request.MemoryMB, request.VCPUs, request.DiskMB = record.MemoryMB, record.VCPUs, record.DiskMB
	return request.Validate()
}

// startFromSnapshot makes the wanted rig a copy of the snapshot, if there is one.
// It gives the allowlist that the open adds to, which is otherwise the usual one.
func (o *opening) startFromSnapshot(ctx context.Context, usual store.Egress) (from *link.Snapshot, base store.Egress, err error) {
	if o.request.Snapshot == "" {
		return nil, usual, nil
	}
	record, err := o.Snapshot(ctx, o.caller, o.request.Snapshot)
	if err != nil {
		return nil, base, err
	}
	box, err := o.fleet.Vault.OpenSnapshot(ctx, record)
	if err != nil {
		return nil, base, err
	}
	row := &o.wanted
	o.image, row.Image, row.ImageNote, row.Snapshot = link.Image{}, record.Image, "", record.ID
	// An open that names secrets replaces this.
	if row.Loan, err = o.fleet.Vault.Inherit(ctx, o.caller, box.Secrets); err != nil {
		return nil, base, err
	}
	row.FirstRow, err = o.firstRow(o.caller, *row, "restored", origin{Snapshot: record.ID, Parent: record.RigID, ParentSeq: record.Seq})
	base, withheld := grant.Inherit(o.caller, box.Egress, usual)
	if len(withheld) > 0 {
		row.EgressNote = fmt.Sprintf("These hosts of the snapshot were left off, since an agent cannot grant them; a person can: %.1000s", strings.Join(withheld, ", "))
	}
	return fleet.SnapshotSource(record, box), base, err
}
