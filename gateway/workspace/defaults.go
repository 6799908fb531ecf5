package workspace

import (
	"slices"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const yearS = 365 * 24 * 60 * 60

// checkDefaults checks the timers and sizes that are set for each kind of rig.
func checkDefaults(change *schema.SettingsChange) error {
	kinds := []rig.Kind{rig.Terminal, rig.Desktop, rig.Browser, rig.Mobile, rig.IOS}
	for _, setting := range []struct {
		name        string
		byKind      map[rig.Kind]int
		least, most int
	}{
		{"idle_s", change.IdleS, 1, yearS},
		{"ttl_s", change.TTLS, 1, yearS},
		{"memory_mb", change.MemoryMB, 256, 4 << 20},
		{"vcpus", change.VCPUs, 1, 255},
	} {
		for kind, value := range setting.byKind {
			if !slices.Contains(kinds, kind) {
				return rig.FieldError(setting.name, "has %.64q, and takes only %v", kind, kinds)
			}
			if value < setting.least || value > setting.most {
				return rig.FieldError(setting.name+"."+string(kind), "must be from %d to %d", setting.least, setting.most)
			}
		}
	}
	return nil
}

func applyDefaults(change schema.SettingsChange, settings *schema.Settings) {
	for setting, byKind := range map[*map[rig.Kind]int]map[rig.Kind]int{
		&settings.IdleS: change.IdleS, &settings.TTLS: change.TTLS, &settings.MemoryMB: change.MemoryMB, &settings.VCPUs: change.VCPUs,
	} {
		if byKind != nil {
			*setting = byKind
		}
	}
}
