package main

import (
	"context"
	"slices"

	"github.com/rigs/rigs/gateway/local"
	"github.com/rigs/rigs/shim"
)

type doctorCmd struct{ machineFlags }

// Run fails only if no backend can run.
func (c *doctorCmd) Run(ctx context.Context, g *globals) error {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	findings := append([]shim.Finding{redisFinding()}, shim.Doctor(ctx, options, progress)...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lines := []string{table("CHECK OK DETAIL", findings, func(f shim.Finding) []any {
		return []any{f.Name, map[bool]string{true: "yes", false: "NO"}[f.OK], f.Detail}
	})}
	for _, finding := range findings {
		if finding.Remedy != "" {
			lines = append(lines, "", finding.Name+": "+finding.Remedy)
		}
	}
	if err := g.print(map[string]any{"findings": findings}, lines...); err != nil {
		return err
	}
	if !slices.ContainsFunc(findings, func(f shim.Finding) bool { return f.Name == "backend" && f.OK }) {
		return exitError{code: exitFailure}
	}
	return nil
}

func redisFinding() shim.Finding {
	path, err := local.FindRedis()
	if err != nil {
		return shim.Finding{Name: "redis", Detail: "not installed, and `rig up` needs it", Remedy: err.Error()}
	}
	return shim.Finding{Name: "redis", OK: true, Detail: path}
}
