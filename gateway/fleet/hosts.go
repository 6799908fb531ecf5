package fleet

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

var errNoHost = rig.Errorf(rig.NotFound, "there is no such host")

func live(host store.Host) bool { return !host.Leaving && time.Since(host.SeenAt) < link.Lease }

func takesRigs(host store.Host) bool { return live(host) && host.DrainBy.IsZero() }

// Hosts describes every host to the operator.
func (f *Fleet) Hosts(ctx context.Context) ([]schema.Host, error) {
	hosts, err := f.store.Hosts(ctx)
	described := make([]schema.Host, len(hosts))
	for i, host := range hosts {
		described[i] = describe(host)
	}
	return described, err
}

func describe(host store.Host) schema.Host {
	described := schema.Host{
		ID: host.ID, Address: host.Address, FreeMemoryMB: host.FreeMemoryMB, MemoryMB: host.MemoryMB,
		Rigs: host.Rigs, DrainBy: host.DrainBy, Live: live(host), SeenAt: host.SeenAt,
	}
	for _, offer := range host.Offers {
		described.Offers = append(described.Offers, schema.Offer(offer))
	}
	return described
}

// Drain places no more rigs on a host, which hears of it at its next roll call.
// A second drain can bring the deadline forward, but not put it off.
func (f *Fleet) Drain(ctx context.Context, id string, timeout time.Duration) (schema.Host, error) {
	hosts, err := f.store.Hosts(ctx)
	if err != nil {
		return schema.Host{}, err
	}
	i := slices.IndexFunc(hosts, func(host store.Host) bool { return host.ID == id })
	if i < 0 {
		return schema.Host{}, errNoHost
	}
	host := hosts[i]
	host.DrainNoLaterThan(time.Now().UTC().Add(timeout).Truncate(time.Millisecond))
	return describe(host), f.store.OrderDrain(ctx, host)
}

// Remove ends a host's certificate and fails its rigs. Its name is then free.
func (f *Fleet) Remove(ctx context.Context, id string) error {
	found, err := f.store.RemoveHost(ctx, id)
	if err != nil {
		return err
	}
	if !found {
		return errNoHost
	}
	slog.Info("a host was removed", "host", id)
	return f.writeOff(ctx, id, "its host was removed")
}
