package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// openGrace is how long past its wait an open may take to reach its shim and
// show in a roll call.
const openGrace = 10 * time.Second

// Site is a reachable host that can run a rig.
type Site struct {
	host    store.Host
	offer   link.Offer
	session *wire.Session
}

// Place picks the live host with the most free memory that offers the model,
// on the backend if one is named. A container is the last resort, and only for
// a workspace that was granted them.
func (f *Fleet) Place(ctx context.Context, workspace string, model rig.Model, backend string, image link.Image) (Site, error) {
	sites, err := f.candidates(ctx, model, backend, image)
	if err == nil && len(sites) == 0 && image.Disk != nil {
		err = errNoImageHost
	}
	if err != nil {
		return Site{}, err
	}
	var unreachable error
	for _, site := range sites {
		if site.sharesKernel() {
			if err := f.checkContainerGrant(ctx, workspace, site.offer); err != nil {
				return Site{}, cmp.Or(unreachable, err)
			}
		}
		if site.session, unreachable = f.dial(ctx, site.host.ID, site.host.Address); unreachable == nil {
			return site, nil
		}
	}
	return Site{}, cmp.Or(unreachable, noOffer(model, backend))
}

func (s Site) sharesKernel() bool { return s.offer.Isolation == rig.IsolationContainer }

// candidates gives each live host's first matching offer, best first.
func (f *Fleet) candidates(ctx context.Context, model rig.Model, backend string, image link.Image) ([]Site, error) {
	hosts, err := f.store.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	hosts = slices.DeleteFunc(hosts, func(host store.Host) bool { return !takesRigs(host) })
	if len(hosts) == 0 {
		return nil, rig.Errorf(rig.NoCapacity, "no host is taking rigs; see `rig hosts`, and start one with `rig shim`")
	}
	slices.SortStableFunc(hosts, func(a, b store.Host) int { return cmp.Compare(b.FreeMemoryMB, a.FreeMemoryMB) })
	var machines, containers []Site
	for _, host := range hosts {
		i := slices.IndexFunc(host.Offers, func(offer link.Offer) bool {
			return offer.Model == model && (backend == "" || offer.Backend == backend) && image.RunsOn(host.ID, offer)
		})
		if i < 0 {
			continue
		}
		if site := (Site{host: host, offer: host.Offers[i]}); site.sharesKernel() {
			containers = append(containers, site)
		} else {
			machines = append(machines, site)
		}
	}
	return append(machines, containers...), nil
}

func (f *Fleet) checkContainerGrant(ctx context.Context, workspace string, offer link.Offer) error {
	if f.containersForAll {
		return nil
	}
	granted, err := f.store.ContainersGranted(ctx, workspace)
	if err != nil || granted {
		return err
	}
	return auth.Forbid("backend", "%s shares the host's kernel, so the operator must first grant it: PATCH /v1/workspaces/%s with allow_containers", offer.Backend, workspace)
}

func noOffer(model rig.Model, backend string) error {
	if backend == "" {
		return rig.Errorf(rig.Unsupported, "no connected host runs %s rigs; the operator's GET /v1/hosts lists what each one offers", model)
	}
	err := rig.FieldError("backend", "%q runs no %s rig on any host; `rig doctor` on a host lists its backends, "+
		"and --allow-backend turns on those that are off by default", backend, model)
	err.Code = rig.Unsupported
	return err
}

// Start writes a rig's row and opens it at site, unless its conversation turns
// out to have a rig, whose id it then gives. A rig that is refused leaves no row.
func (f *Fleet) Start(ctx context.Context, site Site, row store.Rig, egress store.Egress, request link.OpenRequest) (started store.Rig, existing string, err error) {
	row.Host, row.Address = site.host.ID, site.host.Address
	row.Backend, row.Isolation, row.EgressEnforced = site.offer.Backend, site.offer.Isolation, site.offer.EgressEnforced
	if request.Secrets, err = f.Vault.Lend(ctx, row); err != nil {
		return row, "", err
	}
	placement := store.Placement{Rig: row.Ref(), Boot: site.host.Boot, Due: time.Now().Add(request.Wait + openGrace)}
	if err := f.store.AddPlacement(ctx, row.Host, placement); err != nil {
		return row, "", err
	}
	if existing, err := f.store.Claim(ctx, row, egress); err != nil || existing != "" {
		return row, existing, err
	}

	request.Ref, request.Model, request.Backend = row.Ref(), row.Model(), row.Backend
	request.Size, request.ExpiresAt, request.Egress = row.Size, row.ExpiresAt, egress.Link()
	callCtx, cancel := context.WithDeadline(ctx, placement.Due)
	defer cancel()
	status, err := link.Open.Call(callCtx, site.session, request)
	ctx = context.WithoutCancel(ctx)
	if Unanswered(err) {
		// The row stays, for the host's next report to settle.
		return row, "", rig.Errorf(rig.Unavailable, "the link to host %s ended while it was opening rig %s, which may still start", row.Host, row.ID)
	} else if err != nil {
		return row, "", errors.Join(err, f.store.Discard(ctx, row))
	}
	status.Ref = row.Ref()
	started, err = f.store.Transition(ctx, row.Host, status)
	return started, "", err
}
