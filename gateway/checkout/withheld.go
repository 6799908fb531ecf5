package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/sift"
	"github.com/rigs/rigs/shim/worktree"
)

// namesPerCommand keeps a command line within what any system allows.
const namesPerCommand = 64

// listEncrypted gives the tracked files that a filter such as git-crypt's keeps
// encrypted in the history, and in the clear on disk.
func (f *folder) listEncrypted(ctx context.Context) ([]string, error) {
	keys, found, err := f.git.Ask(ctx, "config", "--name-only", "--get-regexp", `^filter\.[-_[:alnum:]]*(crypt|sops|agenix|strongbox)[-_[:alnum:]]*\.clean$`)
	if !found {
		return nil, err
	}
	command := []string{"ls-files", "-z", "--"}
	for key := range strings.FieldsSeq(keys) {
		command = append(command, ":(attr:filter="+strings.Split(key, ".")[1]+")")
	}
	return f.git.Records(ctx, command...)
}

// listFilledIn gives the tracked files with a secret's name whose content git does
// not have, such as a committed .env that now holds real keys. It reads each, since
// such a file is often marked for git to overlook.
func (f *folder) listFilledIn(ctx context.Context) (filled []string, err error) {
	var names []string
	for name, entry := range f.index {
		if !sift.SecretName(name) {
			continue
		}
		if entry[0] == worktree.TagIntent {
			delete(f.index, name)
			f.untracked = append(f.untracked, name)
		} else if info, err := os.Lstat(filepath.Join(f.git.Dir, name)); err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
	}
	for some := range slices.Chunk(names, namesPerCommand) {
		ids, err := f.git.Run(ctx, append([]string{"hash-object", "--"}, some...)...)
		if err != nil {
			return nil, err
		}
		for i, id := range strings.Fields(ids) {
			switch entry := f.index[some[i]]; {
			case strings.Contains(entry, id):
			case strings.Contains(entry, "\n"):
				// Git cannot be told to overlook a file that is in conflict.
				return nil, fmt.Errorf("%s may hold secrets, and is in a merge conflict; resolve that first", some[i])
			default:
				filled = append(filled, some[i])
			}
		}
	}
	return filled, nil
}

// withhold keeps files back, and has the rig's git not miss them.
func (f *folder) withhold(names []string) {
	f.withheld = map[string]bool{}
	for _, name := range names {
		if entry := f.index[name]; entry != "" {
			f.index[name], f.withheld[name] = string(worktree.TagSkipped)+entry[1:], true
		}
	}
}
