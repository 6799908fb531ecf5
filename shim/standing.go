package shim

import (
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/rigs/rigs/shim/link"
)

var renewalLog = rate.Sometimes{Interval: time.Hour}

// describe tells the fleet how this host stands.
func (r *reporter) describe(leaving bool) link.Host {
	free, total := r.shim.Memory()
	host := link.Host{
		Address: r.link.Advertise, Boot: r.boot, Offers: r.shim.offers(), Cached: r.shim.supply.cached(),
		FreeMemoryMB: int(free >> 20), MemoryMB: int(total >> 20), Leaving: leaving,
	}
	host.Rigs, host.DrainBy = r.shim.rigs.load()
	r.shim.measure(host)
	return host
}

// heed acts on what a gateway has to say about the host itself.
func (r *reporter) heed(ack link.ReportAck) {
	if !ack.DrainBy.IsZero() {
		r.shim.Drain(ack.DrainBy)
	}
	if ack.Certificate != nil {
		if err := r.link.Identity.Renew(ack.Certificate); err != nil {
			renewalLog.Do(func() { slog.Error("renew this host's certificate", "error", err) })
		}
	}
}
