// Command bench measures Rigs beside its peers, in one run on one host, and
// prints the ratios as Markdown. Its arguments name the suites to run; with
// none it runs them all. A missed target is reported, and is not a failure.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

type suite struct {
	name string
	run  func(ctx context.Context, b *bench) error
}

var suites = []suite{
	{"open", benchOpen},
	{"memory", benchMemory},
	{"fork", benchFork},
	{"saved", benchSaved},
	{"move", benchMove},
	{"terminal", benchTerminal},
	{"egress", benchEgress},
	{"ports", benchPorts},
	{"broker", benchBroker},
	{"events", benchEvents},
	{"lists", benchLists},
	{"worktree", benchWorktree},
	{"browser", benchBrowser},
	{"engines", benchEngines},
	{"recording", benchRecording},
	{"profiles", benchProfiles},
	{"transfers", benchTransfers},
	{"browser-open", benchBrowserOpen},
	{"live", benchLive},
	{"desktop", benchDesktop},
	{"desktop-live", benchDesktopLive},
	{"actions", benchActions},
	{"mcp", benchMCP},
	{"dialects", benchDialects},
	{"cdp", benchCDP},
	{"android", benchAndroid},
	{"fleet", benchFleet},
	{"density", benchDensity},
}

// bench is what suites share.
type bench struct {
	root     string
	binaries stack.Binaries
	scratch  string
	only     *regexp.Regexp
	report
}

func main() {
	log.SetFlags(0)
	only := new(regexp.Regexp)
	flag.TextVar(only, "only", regexp.MustCompile(""), "time only the rows of the browser suite that match this `pattern`")
	bin := flag.String("bin", "", "the `folder` of the binaries to measure, in place of bin")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args(), only, *bin)
	if stop(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, names []string, only *regexp.Regexp, bin string) error {
	if len(names) == 1 && children[names[0]] != nil {
		return children[names[0]](ctx)
	}
	for _, name := range names {
		if !slices.ContainsFunc(suites, func(s suite) bool { return s.name == name }) {
			return fmt.Errorf("there is no suite named %q", name)
		}
	}
	root, err := stack.Root(ctx)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "rigs-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := describeHost(); err != nil {
		return err
	}
	if bin, err = filepath.Abs(cmp.Or(bin, filepath.Join(root, "bin"))); err != nil {
		return err
	}
	var failures error
	for _, s := range suites {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		b := &bench{root: root, binaries: stack.Binaries(bin), scratch: scratch, only: only}
		start := time.Now()
		if err := s.run(ctx, b); ctx.Err() != nil {
			return errors.Join(failures, err, context.Cause(ctx))
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
			log.Printf("%s failed: %v", s.name, err)
			continue
		}
		b.print(s.name)
		log.Printf("%s took %s", s.name, time.Since(start).Round(time.Second))
	}
	return failures
}

func describeHost() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, %s\n", runtime.NumCPU(), cpus[0].ModelName, runtime.Version())
	return nil
}

// withUp runs work against a `rig up` of its own.
func (b *bench) withUp(ctx context.Context, flags []string, work func(*stack.Up) error) error {
	dir, err := os.MkdirTemp(b.scratch, "up")
	if err != nil {
		return err
	}
	up, err := b.binaries.Up(ctx, dir, flags...)
	if err != nil {
		return err
	}
	return errors.Join(work(up), up.Stop())
}
