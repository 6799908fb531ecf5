package store

import (
	"context"
	"maps"
	"slices"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

var unsettledScript = script("unsettled")

// Unsettled gives the rigs of a roll call whose rows are worth reading. It leaves
// out those that are running with nobody in control, whose shim has had every
// change, and whose workspace and opener remain.
func (s *Store) Unsettled(ctx context.Context, report link.HostReport) (unsettled []link.Ref, err error) {
	epochs := make(map[link.Ref]int64, len(report.Epochs))
	for _, known := range report.Epochs {
		epochs[known.Ref] = known.Epoch
	}
	runs, refs := map[string]*scriptRun{}, map[string][]link.Ref{}
	for _, ref := range report.Live {
		run := runs[ref.Workspace]
		if run == nil {
			run = &scriptRun{keys: []string{keyspace(ref.Workspace).workspace()}}
			runs[ref.Workspace] = run
		}
		run.keys, run.args, refs[ref.Workspace] = append(run.keys, rowKey(ref)), append(run.args, epochs[ref]), append(refs[ref.Workspace], ref)
	}
	if err := runEach(ctx, s, unsettledScript, runs); err != nil {
		return nil, err
	}
	byOpener := map[link.Ref][]link.Ref{}
	for workspace, run := range runs {
		for i, token := range run.reply.Val().([]any) {
			if ref, opener := refs[workspace][i], (link.Ref{Workspace: workspace, ID: token.(string)}); opener.ID == "" {
				unsettled = append(unsettled, ref)
			} else {
				byOpener[opener] = append(byOpener[opener], ref)
			}
		}
	}
	// Only its driver can save a rig whose opener has gone, so one with no driver stands for them all.
	standIns := make([]Rig, 0, len(byOpener))
	for opener := range byOpener {
		standIns = append(standIns, Rig{Rig: rig.Rig{WorkspaceID: opener.Workspace, ID: opener.ID}, Opener: Opener{TokenID: opener.ID}})
	}
	abandoned, err := s.Abandoned(ctx, standIns)
	for opener, gone := range abandoned {
		if gone {
			unsettled = append(unsettled, byOpener[opener]...)
		}
	}
	return unsettled, err
}

// ComparePlacements lists a host's placements that are not among live, and those
// of live that have none.
func (s *Store) ComparePlacements(ctx context.Context, host string, live []link.Ref) (absent []Placement, unplaced []link.Ref, err error) {
	placed, err := s.redis.HKeys(ctx, placementsKey(host)).Result()
	if err != nil {
		return nil, nil, failure(err)
	}
	unlisted := make(map[string]bool, len(placed))
	for _, id := range placed {
		unlisted[id] = true
	}
	for _, ref := range live {
		if !unlisted[ref.ID] {
			unplaced = append(unplaced, ref)
		}
		delete(unlisted, ref.ID)
	}
	if len(unlisted) > 0 {
		absent, err = s.placementsOf(ctx, host, slices.Collect(maps.Keys(unlisted)))
	}
	return absent, unplaced, err
}

func (s *Store) placementsOf(ctx context.Context, host string, ids []string) ([]Placement, error) {
	stored, err := s.redis.HMGet(ctx, placementsKey(host), ids...).Result()
	if err != nil {
		return nil, failure(err)
	}
	fields := map[string]string{}
	for i, value := range stored {
		if placement, ok := value.(string); ok {
			fields[ids[i]] = placement
		}
	}
	return decodeValues[Placement](fields)
}
