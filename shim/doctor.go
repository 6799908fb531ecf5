package shim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/still"
)

// Finding is one thing that Doctor looked at.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Doctor says what this host can run and how to fix what it cannot. The finding
// named "backend" is whether New would succeed with these options.
func Doctor(ctx context.Context, options Options, progress func(step string)) []Finding {
	findings := []Finding{checkPackTools(), checkEncoder(), checkDisk(options)}
	verdicts, err := options.checkBackends(ctx, true, progress)
	if err != nil {
		return append(findings, Finding{Name: "backend", Detail: err.Error()})
	}
	backends, _ := usable(verdicts) // The findings say why, if there is none.
	overall := Finding{Name: "backend", Detail: "none is both allowed and working", Remedy: "fix or allow one of those above"}
	if len(backends) > 0 {
		overall = Finding{Name: "backend", OK: true, Detail: "rigs will run on " + backends[0].Name()}
	}
	for _, v := range verdicts {
		finding := Finding{Name: v.Name(), OK: v.err == nil, Detail: "a test guest ran"}
		if v.err != nil {
			finding.Detail, finding.Remedy, _ = strings.Cut(v.err.Error(), "; ")
		} else if !v.allowed {
			finding.Remedy = v.optIn()
		}
		findings = append(findings, finding)
	}
	devices := options.deviceFindings(ctx)
	if i := slices.IndexFunc(devices, func(f Finding) bool { return f.OK && f.Remedy == "" }); i >= 0 && !overall.OK {
		overall = Finding{Name: "backend", OK: true, Detail: "only " + devices[i].Name + " will run rigs"}
	}
	return slices.Concat(findings, devices, machineSurfaces(backends), options.deviceSurfaces(devices), []Finding{overall})
}

func surfaceFinding(kind rig.Kind, backends []string, remedy string) Finding {
	name := string(kind) + " rigs"
	if len(backends) == 0 {
		return Finding{Name: name, Detail: "not offered", Remedy: remedy}
	}
	return Finding{Name: name, OK: true, Detail: "on " + strings.Join(backends, ", ")}
}

func machineSurfaces(backends []backend.Backend) (findings []Finding) {
	for _, kind := range []rig.Kind{rig.Terminal, rig.Browser, rig.Desktop} {
		var names []string
		for _, b := range backends {
			if backend.Runs(b, kind) {
				names = append(names, b.Name())
			}
		}
		findings = append(findings, surfaceFinding(kind, names, "they need QEMU, which `make setup` installs, and an accelerator or `--allow-backend`"))
	}
	return findings
}

// deviceSurfaces takes the findings of deviceCandidates, whose remedies say what to install.
func (o Options) deviceSurfaces(devices []Finding) (findings []Finding) {
	for i, c := range o.deviceCandidates() {
		var names []string
		if devices[i].OK && o.allows(c) {
			names = []string{c.Name()}
		}
		findings = append(findings, surfaceFinding(c.Kind(), names, "they need "+c.Name()+", as above"))
	}
	return findings
}

func checkPackTools() Finding {
	needed, missing := pack.Tools()
	if len(missing) > 0 {
		return Finding{Name: "pack tools", Detail: "missing " + strings.Join(missing, ", "), Remedy: "run `make setup`"}
	}
	return Finding{Name: "pack tools", OK: true, Detail: strings.Join(needed, ", ")}
}

func checkEncoder() Finding {
	finding := Finding{Name: "JPEG encoder", OK: true, Detail: "libjpeg-turbo"}
	if err := still.CheckEncoder(); err != nil {
		finding.OK = false
		finding.Detail, finding.Remedy, _ = strings.Cut(err.Error(), "; ")
	}
	return finding
}

func checkDisk(options Options) Finding {
	free, err := diskroom.Free(options.DataDir)
	if err != nil {
		return Finding{Name: "disk", Detail: err.Error()}
	}
	finding := Finding{Name: "disk", OK: free >= diskFloor, Detail: fmt.Sprintf("%s free for %s", humanize.IBytes(free), options.DataDir)}
	if !finding.OK {
		finding.Remedy = "free some room, or choose another --data-dir"
	}
	return finding
}
