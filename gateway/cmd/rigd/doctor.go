package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/gateway/local"
	"github.com/rigs/rigs/shim"
)

type doctorCmd struct {
	machineFlags
	Verify string `placeholder:"BACKEND" help:"Run the conformance checks on this backend instead, with real machines."`
}

// Run fails only if no backend can run, or a check of --verify fails.
func (c *doctorCmd) Run(ctx context.Context, g *cli.Globals) error {
	options, err := c.options(g)
	if err != nil {
		return err
	}
	if c.Verify != "" {
		return c.verify(ctx, g, options)
	}
	findings := append([]shim.Finding{redisFinding()}, shim.Doctor(ctx, options, cli.Progress)...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	lines := []string{cli.Table("CHECK OK DETAIL", findings, func(f shim.Finding) []any {
		return []any{f.Name, map[bool]string{true: "yes", false: "NO"}[f.OK], f.Detail}
	})}
	for _, finding := range findings {
		if finding.Remedy != "" {
			lines = append(lines, "", finding.Name+": "+finding.Remedy)
		}
	}
	if err := g.Print(map[string]any{"findings": findings}, lines...); err != nil {
		return err
	}
	if !slices.ContainsFunc(findings, func(f shim.Finding) bool { return f.Name == "backend" && f.OK }) {
		return cli.ErrReported
	}
	return nil
}

// verify prints each check's line as it ends, or all of them as JSON.
func (c *doctorCmd) verify(ctx context.Context, g *cli.Globals, options shim.Options) (err error) {
	suite, err := shim.Verify(ctx, options, c.Verify, cli.Progress)
	if err != nil {
		return fmt.Errorf("verify %s: %w", c.Verify, err)
	}
	defer func() { err = errors.Join(err, suite.Close()) }()
	var findings []shim.Finding
	for _, check := range suite.Checks {
		finding, line := shim.Finding{Name: check.Name, OK: true}, "ok    "+check.Name
		if err := check.Run(ctx); err != nil {
			finding.OK, finding.Detail = false, strings.ReplaceAll(err.Error(), "\n", "; ")
			line = "FAIL  " + check.Name + ": " + finding.Detail
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if findings = append(findings, finding); !g.JSON {
			if err := g.Print(nil, line); err != nil {
				return err
			}
		}
	}
	if err := g.Print(map[string]any{"findings": findings}); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f shim.Finding) bool { return !f.OK }) {
		return cli.ErrReported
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
