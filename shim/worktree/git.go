package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// SymbolicPrefix starts the value of a ref that names another.
const SymbolicPrefix = "ref: "

// The tags of an index entry, as `git ls-files -t` gives them. TagIntent is ours,
// for `git add --intent-to-add`.
const (
	TagSkipped = 'S'
	TagIntent  = 'N'
)

// steering holds the variables that would point git at another repository, as
// they do inside a hook.
var steering = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PREFIX",
}

// Git runs git in a folder, with no hooks and no network.
type Git struct {
	Dir string
	env []string
}

// With gives a Git with more variables, each NAME=VALUE.
func (g Git) With(env ...string) Git { return Git{g.Dir, slices.Concat(g.env, env)} }

// Pipe runs a command between two streams, either of which may be nil.
func (g Git) Pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(steering, name)
	})
	var complaint bytes.Buffer
	cmd.Env = slices.Concat(inherited, []string{"LC_ALL=C", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0"}, g.env)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.Dir, in, out, &complaint
	// Git removes its locks on this signal.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("git %s: %.1000s (%w)", args[0], bytes.TrimSpace(complaint.Bytes()), err)
	}
	return nil
}

// Feed runs a command on some input, and gives its output less the last line end.
func (g Git) Feed(ctx context.Context, input string, args ...string) (string, error) {
	var output strings.Builder
	err := g.Pipe(ctx, strings.NewReader(input), &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

// Run is Feed with no input.
func (g Git) Run(ctx context.Context, args ...string) (string, error) {
	return g.Feed(ctx, "", args...)
}

// Ask runs a command that says no by its exit code 1.
func (g Git) Ask(ctx context.Context, args ...string) (output string, yes bool, err error) {
	output, err = g.Run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", false, nil
	}
	return output, err == nil, err
}

// Records runs a command whose output is NUL-terminated records.
func (g Git) Records(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.Run(ctx, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// Path gives where the repository keeps a file such as "index" or "objects".
func (g Git) Path(ctx context.Context, name string) (string, error) {
	return g.Run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// Known keeps those of ids that name objects of the repository.
func (g Git) Known(ctx context.Context, ids []string) ([]string, error) {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !IsObjectID(id) })
	if len(ids) == 0 {
		return nil, nil
	}
	output, err := g.Feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--buffer", "--batch-check=%(objectname)")
	return slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !IsObjectID(line) }), err
}

// Refs reads Head and the refs under some prefixes.
func (g Git) Refs(ctx context.Context, prefixes ...string) (Table, error) {
	const format = "--format=%(refname) %(if)%(symref)%(then)" + SymbolicPrefix + "%(symref)%(else)%(objectname)%(end)"
	output, err := g.Run(ctx, append([]string{"for-each-ref", format}, prefixes...)...)
	if err != nil {
		return nil, err
	}
	refs := Table{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = value
	}
	branch, attached, err := g.Ask(ctx, "symbolic-ref", "-q", Head)
	if refs[Head] = SymbolicPrefix + branch; err == nil && !attached {
		refs[Head], err = g.Run(ctx, "rev-parse", "--verify", Head)
	}
	return refs, err
}

// HeadCommit gives the commit that is checked out, or "" on an unborn branch.
func HeadCommit(refs Table) string {
	if branch, ok := strings.CutPrefix(refs[Head], SymbolicPrefix); ok {
		return refs[branch]
	}
	return refs[Head]
}

// Tips gives the objects that refs name, each once.
func Tips(refs Table) []string {
	var tips []string
	for _, value := range refs {
		if IsObjectID(value) {
			tips = append(tips, value)
		}
	}
	slices.Sort(tips)
	return slices.Compact(tips)
}

// PackInput gives the input of `git pack-objects --revs`.
func PackInput(want, have []string) string {
	return strings.Join(slices.Concat(want, []string{"--not"}, have), "\n") + "\n"
}

// emptyBlobs are the ids of an empty file, in both object formats.
var emptyBlobs = []string{"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"}

// Index reads what is staged, as Repository.Index holds it.
func (g Git) Index(ctx context.Context) (Table, error) {
	output, err := g.Run(ctx, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, err
	}
	index := make(Table, strings.Count(output, "\x00"))
	for record := range strings.SplitSeq(output, "\x00") {
		if entry, path, ok := strings.Cut(record, "\t"); ok {
			index[path] = AddLine(index[path], entry)
		}
	}
	// Only a file that looks empty can be a mere intent.
	if !slices.ContainsFunc(emptyBlobs, func(id string) bool { return strings.Contains(output, id) }) {
		return index, nil
	}
	intents, err := g.Records(ctx, "diff-files", "-z", "--name-only", "--relative", "--ignore-submodules", "--diff-filter=A")
	for _, path := range intents {
		if entry := index[path]; entry != "" {
			index[path] = string(TagIntent) + entry[1:]
		}
	}
	return index, err
}

// Config reads the settings of some scopes, such as "local", as Repository.Config
// holds them.
func (g Git) Config(ctx context.Context, wanted func(scope string) bool) (Table, error) {
	records, err := g.Records(ctx, "config", "-z", "--list", "--show-scope")
	config := Table{}
	for i := 0; i+1 < len(records); i += 2 {
		key, value, hasValue := strings.Cut(records[i+1], "\n")
		if !hasValue {
			value = "true"
		}
		if wanted(records[i]) && value != "" {
			config[key] = AddLine(config[key], value)
		}
	}
	return config, err
}

// AddLine extends a value of several lines.
func AddLine(lines, line string) string {
	if lines == "" {
		return line
	}
	return lines + "\n" + line
}
