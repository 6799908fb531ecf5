package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/worktree"
)

const (
	projectFiles   = 20_000
	filesPerFolder = 20
	pushRounds     = 5
	// fingerprint covers every file of a working tree, and its last commit.
	fingerprint = "git rev-parse HEAD && find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | cksum"
	// status reads every file again after tar, but not after a push, which writes the index.
	status = "git status --porcelain"
)

// project is a repository on this machine.
type project struct {
	worktree.Git
	// want is its fingerprint.
	want string
}

// benchWorktree times `rig push` beside tar, both carrying a working tree and its
// packed history to a place that has never held them.
func benchWorktree(ctx context.Context, b *bench) error {
	p, err := newProject(ctx, filepath.Join(b.scratch, "project"))
	if err != nil {
		return err
	}
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		w := &pusher{bench: b, project: p, up: up}
		err := b.withContainer(ctx, func(inside runcExec) error {
			times, err := medians(pushRounds, w.firstPush(ctx), p.tarInto(ctx, inside, "/tmp"), p.tarInto(ctx, inside, layered),
				timed(func(int) error { return shell(ctx, up.Agent, w.id, status, "") }),
				timed(func(round int) error {
					output, err := inside("sh", "-c", "cd "+copyIn(layered, round)+" && "+status).CombinedOutput()
					return expect(string(output), "", err)
				}))
			if err == nil {
				b.faster("First push, 20,000 files", times[0], "`tar` into `runc exec`, host's disk", times[1], target{atLeast: 1})
				b.faster("First push, 20,000 files", times[0], "`tar` into `runc exec`, overlay", times[2], target{atLeast: 1})
				b.faster("The same, and then `git status`", times[0]+times[3], "`tar` into `runc exec`, overlay", times[2]+times[4], target{})
			}
			return err
		})
		if err != nil {
			return err
		}
		times, err := medians(pushRounds, w.nextPush(ctx), w.pull(ctx))
		if err == nil {
			b.alone("Next push, one file changed", millis(times[0]))
			b.alone("Pull of a commit and an uncommitted file", millis(times[1]))
		}
		return err
	})
}

// newProject commits seeded source files of 2 KiB on average.
func newProject(ctx context.Context, dir string) (project, error) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range projectFiles {
		var text strings.Builder
		for size := int(random.ExpFloat64() * 2048); text.Len() <= size; {
			fmt.Fprintf(&text, "export const value%d = compute(%d, options.field%d);\n", random.IntN(1000), random.Int32(), random.IntN(50))
		}
		folder := filepath.Join(dir, fmt.Sprintf("package%d/module%d", n/filesPerFolder/filesPerFolder, n/filesPerFolder))
		if err := errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(fmt.Sprintf("%s/file%d.js", folder, n), []byte(text.String()), 0o644)); err != nil {
			return project{}, err
		}
	}
	setUp := exec.CommandContext(ctx, "sh", "-ec", `git init -q; git config user.name Bench; git config user.email bench@rigs.example
		git -c core.bigFileThreshold=0 add -A; git -c gc.auto=0 commit -q --no-gpg-sign -m start; git repack -qad --window=0; `+fingerprint)
	setUp.Dir = dir
	want, err := setUp.Output()
	return project{worktree.Git{Dir: dir}, string(want)}, err
}

// copyIn gives each round a new folder, as a file system is slow to reuse what was just freed.
func copyIn(parent string, round int) string { return parent + "/" + strconv.Itoa(round) }

func (p project) tarInto(ctx context.Context, inside runcExec, parent string) trial {
	return func(round int) (time.Duration, error) {
		dir := copyIn(parent, round)
		if err := inside("mkdir", dir).Run(); err != nil {
			return 0, err
		}
		pipeline := exec.CommandContext(ctx, "bash", append([]string{"-o", "pipefail", "-c", `tar -c . | "$@"`, "bash"}, inside("tar", "-x", "-C", dir).Args...)...)
		pipeline.Dir = p.Dir
		took, err := whenQuiet(ctx, timed(func(int) error { return pipeline.Run() }))(round)
		if err != nil {
			return 0, err
		}
		got, err := inside("sh", "-c", "cd "+dir+" && "+fingerprint).Output()
		return took, expect(string(got), p.want, err)
	}
}

// pusher runs the command line against its newest rig.
type pusher struct {
	*bench
	project
	up *stack.Up
	id string
}

func (w *pusher) time(ctx context.Context, command string) (time.Duration, error) {
	return whenQuiet(ctx, timed(func(int) error {
		if output, err := w.binaries.Command(ctx, command, "--data-dir", w.up.DataDir, w.id, w.Dir).CombinedOutput(); err != nil {
			return fmt.Errorf("rig %s: %w: %s", command, err, output)
		}
		return nil
	}))(0)
}

func (w *pusher) firstPush(ctx context.Context) trial {
	return func(int) (time.Duration, error) {
		if w.id != "" {
			if _, err := w.up.Agent.Close(ctx, w.id); err != nil {
				return 0, err
			}
		}
		opened, err := w.up.Agent.Open(ctx, schema.OpenRequest{Surface: "terminal", Backend: "runc"}, openWaitS)
		if err != nil {
			return 0, err
		}
		w.id = opened.ID
		took, err := w.time(ctx, "push")
		return took, errors.Join(err, shell(ctx, w.up.Agent, w.id, fingerprint, w.want))
	}
}

func (w *pusher) nextPush(ctx context.Context) trial {
	return func(round int) (time.Duration, error) {
		const name = "package0/module0/file0.js"
		text := fmt.Sprintln("// round", round)
		if err := os.WriteFile(filepath.Join(w.Dir, name), []byte(text), 0o644); err != nil {
			return 0, err
		}
		took, err := w.time(ctx, "push")
		return took, errors.Join(err, shell(ctx, w.up.Agent, w.id, "cat "+name, text))
	}
}

func (w *pusher) pull(ctx context.Context) trial {
	return func(round int) (time.Duration, error) {
		work := fmt.Sprintf("echo %[1]d >committed; git add committed; git commit -qm %[1]d; echo %[1]d >uncommitted", round)
		if err := shell(ctx, w.up.Agent, w.id, work, ""); err != nil {
			return 0, err
		}
		took, err := w.time(ctx, "pull")
		if err != nil {
			return 0, err
		}
		got, err := w.Run(ctx, "show", "rigs/"+w.id+"/HEAD:committed", "rigs/"+w.id+"/worktree:uncommitted")
		return took, expect(got, fmt.Sprintf("%[1]d\n%[1]d", round), err)
	}
}
