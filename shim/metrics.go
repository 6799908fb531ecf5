package shim

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

// Labels come from the verb table and the phases, never from a caller or a guest.
var (
	actionsMetric = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "rigs_shim_actions_total", Help: "Actions that ended, as ok or failed.",
	}, []string{"kind", "action", "outcome"})
	actionSecondsMetric = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "rigs_shim_action_seconds", Help: "How long actions ran.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
	}, []string{"kind"})
	rigsMetric = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "rigs_shim_rigs", Help: "Rigs on this host.",
	}, []string{"phase"})
	memoryMetric = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "rigs_shim_memory_bytes", Help: "Memory for rigs, total and free.",
	}, []string{"state"})
)

func countAction(kind rig.Kind, verb string, began time.Time, failure *error) {
	outcome := rig.OutcomeOK
	if *failure != nil {
		outcome = "failed"
	}
	actionsMetric.WithLabelValues(string(kind), verb, outcome).Inc()
	actionSecondsMetric.WithLabelValues(string(kind)).Observe(time.Since(began).Seconds())
}

// measure sets the gauges from what a report is about to say.
func (s *Shim) measure(host link.Host) {
	memoryMetric.WithLabelValues("total").Set(float64(host.MemoryMB << 20))
	memoryMetric.WithLabelValues("free").Set(float64(host.FreeMemoryMB << 20))
	phases := map[rig.Phase]float64{}
	for _, ref := range s.rigs.refs() {
		if in, err := s.rigs.find(ref); err == nil {
			phases[in.currentStatus().Phase]++
		}
	}
	for _, phase := range rig.OpenPhases() {
		rigsMetric.WithLabelValues(string(phase)).Set(phases[phase])
	}
}
