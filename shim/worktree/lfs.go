package worktree

import (
	"context"
	"path/filepath"
)

// IsLFSID reports whether text is the SHA-256 that names a Git LFS object.
func IsLFSID(text string) bool { return len(text) == 64 && IsObjectID(text) }

// LFSStore is the folder where a repository keeps its Git LFS objects.
type LFSStore string

// LFSStore finds the folder, which may not exist yet, without running Git LFS.
func (g Git) LFSStore(ctx context.Context) (LFSStore, error) {
	folder, err := g.Run(ctx, "config", "--default=lfs", "--get", "lfs.storage")
	if err != nil || filepath.IsAbs(folder) {
		return LFSStore(folder), err
	}
	common, err := g.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return LFSStore(filepath.Join(common, folder)), err
}

// Path gives the file of an id that IsLFSID accepts.
func (s LFSStore) Path(id string) string {
	return filepath.Join(string(s), "objects", id[:2], id[2:4], id)
}
