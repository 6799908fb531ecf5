package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// SetRefs points refs at objects, or deletes those whose value is empty. Their logs
// keep what they were.
func (g Git) SetRefs(ctx context.Context, reason string, changes Table) error {
	var deletions, updates strings.Builder
	for name, id := range changes {
		if id == "" {
			deletions.WriteString("delete " + name + "\x00\x00")
		} else {
			updates.WriteString("update " + name + "\x00" + id + "\x00\x00")
		}
	}
	// One transaction cannot both delete a/b and make a.
	for _, commands := range []string{deletions.String(), updates.String()} {
		if commands == "" {
			continue
		}
		if _, err := g.Feed(ctx, commands, "update-ref", "-z", "--stdin", "--no-deref", "--create-reflog", "-m", reason); err != nil {
			return err
		}
	}
	return nil
}

// MovePacks moves each pack's index last, since that is what git looks for.
func MovePacks(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, indexes := range []bool{false, true} {
		for _, entry := range entries {
			if (filepath.Ext(entry.Name()) == ".idx") != indexes {
				continue
			}
			if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// Quarantined gives a Git that reads the repository's objects, and writes new ones
// to folder.
func (g Git) Quarantined(folder, objects string) (Git, error) {
	for _, name := range []string{"pack", "info"} {
		if err := os.MkdirAll(filepath.Join(folder, name), 0o700); err != nil {
			return g, err
		}
	}
	return g.With("GIT_OBJECT_DIRECTORY=" + folder), os.WriteFile(filepath.Join(folder, "info", "alternates"), []byte(objects+"\n"), 0o600)
}
