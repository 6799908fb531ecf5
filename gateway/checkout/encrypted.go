package checkout

import (
	"context"
	"strings"

	"github.com/rigs/rigs/shim/worktree"
)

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

// withhold keeps files back, and has the rig's git not miss them.
func (f *folder) withhold(names []string) {
	f.withheld = map[string]bool{}
	for _, name := range names {
		if entry := f.index[name]; entry != "" {
			f.index[name], f.withheld[name] = string(worktree.TagSkipped)+entry[1:], true
		}
	}
}
