package fleet

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pace"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// openGrace is how long past its wait an open may take to reach its shim and
	// show in a roll call.
	openGrace = 10 * time.Second
	// One round asks every host that reports room, maxFullHosts of the others in
	// case their reports are old, and then maxEvictors to make room.
	maxFullHosts = 4
	maxEvictors  = 16
	// An open that waits for capacity pauses between rounds.
	firstPause = 50 * time.Millisecond
	maxPause   = time.Second
)

// Launch is a rig to start.
type Launch struct {
	Row    store.Rig
	Egress store.Egress
	// Backend is empty for any.
	Backend string
	Image   link.Image
	Env     rig.Env
	// Snapshot, if set, is what the machine starts from.
	Snapshot  *link.Snapshot
	Idle      time.Duration
	Hibernate bool
	// Profile, if set, is what a browser takes before it is ready.
	Profile []byte
	// Deadline ends the wait for capacity, and then for the rig to be ready.
	Deadline time.Time
}

func (l Launch) openRequest(secrets link.Secrets, keepsake link.Keepsake) link.OpenRequest {
	row := l.Row
	return link.OpenRequest{
		Ref: row.Ref(), Model: row.Model(), Backend: row.Backend, Size: row.Size, ExpiresAt: row.ExpiresAt,
		Image: l.Image, Env: l.Env, Secrets: secrets, Egress: l.Egress.Link(), Idle: l.Idle,
		Keepsake: keepsake, Snapshot: l.Snapshot, Hibernate: l.Hibernate, Profile: l.Profile,
	}
}

// launching is a Launch on its way from host to host.
type launching struct {
	*Fleet
	Launch
	// written is set while the row exists and no host can have the rig.
	written bool
	// existing is the rig that made this one needless.
	existing string
}

// Start writes a rig's row and opens it on the best host that takes it, unless
// its conversation turns out to have a rig, whose id it then gives. A rig that
// is refused leaves no row.
func (f *Fleet) Start(ctx context.Context, launch Launch) (started store.Rig, existing string, err error) {
	l := &launching{Fleet: f, Launch: launch}
	if err := f.KeyRecording(&l.Row); err != nil {
		return l.Row, "", err
	}
	err = l.round(ctx)
	for pause := firstPause; rig.HasCode(err, rig.NoCapacity) && time.Now().Before(l.Deadline); pause = min(2*pause, maxPause) {
		if err = l.queue(ctx, min(pause, time.Until(l.Deadline))); err == nil {
			err = l.round(ctx)
		}
	}
	if err != nil && l.written {
		err = errors.Join(err, f.store.Discard(context.WithoutCancel(ctx), l.Row))
	}
	return l.Row, l.existing, err
}

func (l *launching) queue(ctx context.Context, pause time.Duration) error {
	if l.written {
		status := link.Status{Ref: l.Row.Ref(), Phase: rig.Provisioning, Detail: "waiting for capacity"}
		if _, err := l.store.Transition(ctx, l.Row.Host, status); err != nil {
			return err
		}
	}
	return pace.Sleep(ctx, pause)
}

// round offers the rig to hosts in turn. None may evict until all have refused.
func (l *launching) round(ctx context.Context) error {
	sites, err := l.place(ctx, l.Row, l.Backend, l.Image)
	if err != nil {
		return err
	}
	var refused, unreachable, unfit error
	for _, evict := range []bool{false, true} {
		for _, at := range l.shortlist(sites, evict) {
			session, err := l.dial(ctx, at.host.ID, at.host.Address)
			if err != nil {
				unreachable = err
				continue
			}
			switch err := l.offer(ctx, at, session, evict); {
			case rig.HasCode(err, rig.NoCapacity):
				refused = err
			case l.Snapshot != nil && rig.HasCode(err, rig.Unsupported):
				unfit = err // Another host may be able to run it.
			default:
				return err
			}
		}
		if refused == nil && unfit == nil {
			break
		}
	}
	return cmp.Or(refused, unreachable, unfit)
}

func (l *launching) shortlist(sites []site, evict bool) (short []site) {
	if evict {
		if len(sites) > maxEvictors {
			// Only a host knows what it can evict, so each round asks others.
			rand.Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
		}
		return sites[:min(len(sites), maxEvictors)]
	}
	full := 0
	for _, at := range sites {
		if at.host.FreeMemoryMB*link.FreshShare >= l.Row.MemoryMB {
			short = append(short, at)
		} else if full++; full <= maxFullHosts {
			short = append(short, at)
		}
	}
	return short
}

// offer asks one host, and succeeds if no other need be asked.
func (l *launching) offer(ctx context.Context, at site, session *wire.Session, evict bool) error {
	secrets, err := l.Vault.Lend(ctx, l.Row)
	if err != nil {
		return err
	}
	wait := max(time.Until(l.Deadline), 0)
	due := time.Now().Add(wait + openGrace)
	if wanted, err := l.assign(ctx, at, due); !wanted || err != nil {
		return err
	}
	keepsake, err := l.keepsake(ctx, l.Row, l.Egress)
	if err != nil {
		return err
	}
	callCtx, cancel := context.WithDeadline(ctx, due)
	defer cancel()
	row := l.Row
	request := l.openRequest(secrets, keepsake)
	request.Evict, request.Wait, request.DiskKey = evict, wait, l.Vault.DiskKey(row.WorkspaceID)
	if request.Recording, err = l.recording(row); err != nil {
		return err
	}
	status, err := link.Open.Call(callCtx, session, request)
	if err != nil && !Unanswered(err) {
		return err
	}
	l.written = false
	if err != nil {
		// The row stays, for the host's next report to settle.
		return rig.Errorf(rig.Unavailable, "the link to host %s ended while it was opening rig %s, which may still start", row.Host, row.ID)
	}
	status.Ref = row.Ref()
	l.Row, err = l.store.Transition(context.WithoutCancel(ctx), row.Host, status)
	return err
}

// assign makes the row name a host. The rig is not wanted if another fills its
// place, or if it was closed while it waited.
func (l *launching) assign(ctx context.Context, at site, due time.Time) (wanted bool, err error) {
	row := l.Row
	row.Host, row.Address = at.host.ID, at.host.Address
	row.Backend, row.Isolation, row.EgressEnforced = at.offer.Backend, at.offer.Isolation, at.offer.EgressEnforced
	if err := l.store.AddPlacement(ctx, row.Host, store.Placement{Rig: row.Ref(), Boot: at.host.Boot, Due: due}); err != nil {
		return false, err
	}
	if !l.written {
		l.existing, err = l.store.Claim(ctx, row, l.Egress)
		l.Row, l.written = row, err == nil && l.existing == ""
		if rig.HasCode(err, rig.RateLimited) {
			// A flood of refused opens must not burden each roll call.
			err = errors.Join(err, l.store.RemovePlacement(ctx, row.Host, row.Ref()))
		}
		return l.written, err
	}
	if wanted, err = l.store.Move(ctx, row); err != nil {
		return false, err
	} else if !wanted {
		l.written = false
		l.Row, err = l.store.Rig(ctx, row.Ref())
		return false, err
	}
	if l.Row.Host != row.Host {
		err = l.store.RemovePlacement(ctx, l.Row.Host, row.Ref())
	}
	l.Row = row
	return true, err
}
