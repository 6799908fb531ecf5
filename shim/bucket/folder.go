package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a Bucket on this machine's disk. It is made when first needed.
type Folder string

func (f Folder) path(name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", fmt.Errorf("find %.200q: %w", name, err)
	}
	return filepath.Join(string(f), local), nil
}

func (f Folder) drafts() string { return filepath.Join(string(f), ".drafts") }

// DropDrafts deletes what a crash left of unfinished objects. No Put may be running.
func (f Folder) DropDrafts() error { return os.RemoveAll(f.drafts()) }

// Put writes a draft, flushes it and renames it.
func (f Folder) Put(_ context.Context, name string, content io.Reader) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(f.drafts(), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(f.drafts(), "")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	// Any folder on the way may be new, this one included.
	for top := filepath.Dir(filepath.Clean(string(f))); path != top && err == nil; {
		path = filepath.Dir(path)
		err = flush(path)
	}
	return err
}

func flush(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Get opens a file.
func (f Folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	path, err := f.path(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Remove deletes a folder.
func (f Folder) Remove(_ context.Context, folder string) error {
	path, err := f.path(folder)
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// Size walks a folder.
func (f Folder) Size(_ context.Context, folder string) (bytes int64, err error) {
	path, err := f.path(folder)
	if err != nil {
		return 0, err
	}
	err = filepath.Walk(path, func(_ string, file fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err == nil && !file.IsDir() {
			bytes += file.Size()
		}
		return err
	})
	return bytes, err
}
