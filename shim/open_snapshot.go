package shim

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

// vetTimeout is well within what a gateway allows an open.
const vetTimeout = 5 * time.Second

// startSaved is start for a rig that opens from a snapshot.
func (s *Shim) startSaved(in *instance, b backend.Backend) error {
	from := &snapshotSource{copySource: copySource{in: in}, snapshots: s.snapshots, spec: s.savedSpec(&in.request, b)}
	if err := from.vet(); err != nil {
		return err
	}
	claim := newClaim(in)
	claim.resident += from.loadedBytes
	if err := s.capacity.check(claim); err != nil {
		return err
	}
	if err := s.capacity.admit(claim); err != nil {
		return err
	}
	s.begin(claim, from)
	return nil
}

// snapshotSource is a copySource that first reads its capture from the archive.
type snapshotSource struct {
	copySource
	snapshots snapshots
	spec      machine.Spec
	// loadedBytes is the memory that it shares with no template. vet sets it.
	loadedBytes uint64
}

// vet says why this host cannot run the snapshot, without reading it.
func (s *snapshotSource) vet() error {
	request := s.in.request
	if s.snapshots.bucket == nil {
		return errNoArchive
	}
	ctx, cancel := context.WithTimeout(s.in.life, vetTimeout)
	defer cancel()
	var needs machine.Needs
	err := json.Unmarshal(request.Snapshot.Needs, &needs)
	if err == nil {
		s.loadedBytes = needs.LoadedBytes
		err = s.spec.CanRun(ctx, needs, s.snapshots.bases(request))
	}
	if refusal, ok := errors.AsType[*rig.Error](err); ok {
		return rig.Errorf(rig.Unsupported, "no host can run the snapshot: %v", refusal)
	}
	return archiveFailure(err, "check the snapshot")
}

func (s *snapshotSource) Take(ctx context.Context, progress pack.Progress) (*machine.Machine, error) {
	progress("reading the snapshot")
	request := s.in.request
	err := request.Snapshot.Object.Get(ctx, s.snapshots.bucket, func(from io.Reader) error {
		content := bufio.NewReader(from)
		line, err := content.ReadBytes('\n')
		if err == nil {
			err = json.Unmarshal(line, &s.traits)
		}
		if err == nil {
			s.capture, err = s.spec.Load(ctx, content, s.snapshots.bases(request), progress)
		}
		return err
	})
	if s.capture != nil {
		defer s.capture.Close()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the snapshot is not in this host's archive; it may have just been deleted")
	} else if err != nil {
		return nil, fmt.Errorf("read the snapshot: %w", err)
	}
	return s.copySource.Take(ctx, progress)
}
