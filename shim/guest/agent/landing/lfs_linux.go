package landing

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// sendLFS writes a tar archive of the Git LFS objects that are asked for, less those
// that the repository lacks.
func (o Order) sendLFS(ctx context.Context, w io.Writer) error {
	git, err := o.scratchGit(ctx)
	if err != nil {
		return err
	}
	store, err := git.LFSStore(ctx)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, id := range o.LFS {
		if err := addObject(archive, id, store.Path(id)); err != nil {
			return fmt.Errorf("send the Git LFS object %s: %w", id, err)
		}
	}
	return archive.Close()
}

func addObject(archive *tar.Writer, id, source string) error {
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := archive.WriteHeader(&tar.Header{Name: id, Mode: 0o644, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
