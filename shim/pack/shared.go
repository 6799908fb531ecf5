package pack

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/rigs/rigs/shim/bucket"
)

const (
	// sharedRoot ends in the version of the layout and of what it holds.
	sharedRoot = "disks/v1/"
	// sharedLife is how long a built root serves other hosts. After that one of
	// them builds it again, and so takes in new packages and moved tags.
	sharedLife       = 7 * 24 * time.Hour
	maxManifestBytes = 1 << 20
)

// manifest says which root was last built for a pack's key.
type manifest struct {
	SHA256  string    `json:"sha256"`
	Bytes   int64     `json:"bytes"`
	Env     []byte    `json:"env,omitempty"`
	BuiltAt time.Time `json:"built_at"`
}

func sharedPacks(workspace string) string {
	if workspace == "" {
		return sharedRoot + "packs/default"
	}
	return sharedRoot + "packs/workspaces/" + workspace
}

func sharedImports(workspace string) string { return sharedRoot + "imports/" + workspace }

func sharedImport(workspace, checksum string) string {
	return sharedImports(workspace) + "/" + checksum + "/disk.qcow2"
}

// sharing makes build needless if another host has built the same pack, and
// spares the others if not. A bucket that fails only costs a build.
func (s *Store) sharing(ctx context.Context, base Base, key string, build Builder) Builder {
	if s.Shared == nil {
		return build
	}
	root := sharedPack{s.Shared, sharedPacks(base.Workspace) + "/" + key + "/"}
	if base.Workspace != "" {
		root.bucket = base.Key.Over(s.Shared)
	}
	return func(dir string, progress Progress) error {
		err := root.fetch(ctx, dir, progress)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			slog.Warn("fetch a shared pack, which will be built here", "pack", key, "error", err)
		}
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
		if err := build(dir, progress); err != nil {
			return err
		}
		progress("sharing the pack with other hosts")
		if err := root.offer(ctx, dir); err != nil {
			slog.Warn("share a pack", "pack", key, "error", err)
		}
		return nil
	}
}

// sharedPack is a folder with a manifest, and the roots that it has named.
type sharedPack struct {
	bucket bucket.Bucket
	folder string
}

func (p sharedPack) manifestName() string       { return p.folder + "manifest.json" }
func (p sharedPack) rootName(m manifest) string { return p.folder + m.SHA256 + ".tar" }

// manifest fails with fs.ErrNotExist if there is none, or it is too old.
func (p sharedPack) manifest(ctx context.Context) (m manifest, err error) {
	object, err := p.bucket.Get(ctx, p.manifestName())
	if err != nil {
		return m, err
	}
	defer object.Close()
	if err := json.NewDecoder(io.LimitReader(object, maxManifestBytes)).Decode(&m); err != nil {
		return m, fmt.Errorf("read the manifest: %w", err)
	}
	if time.Since(m.BuiltAt) > sharedLife {
		return m, fs.ErrNotExist
	}
	return m, nil
}

func (p sharedPack) fetch(ctx context.Context, dir string, progress Progress) error {
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	m, err := p.manifest(ctx)
	if err != nil {
		return err
	}
	progress("fetching the pack that another host built")
	object, err := p.bucket.Get(ctx, p.rootName(m))
	if err != nil {
		return err
	}
	defer object.Close()
	root, err := createBounded(filepath.Join(dir, rootTar))
	if err != nil {
		return err
	}
	found, _, err := checksumOf(io.TeeReader(io.LimitReader(object, m.Bytes), root))
	if err := errors.Join(err, root.file.Close()); err != nil {
		return err
	}
	if found != m.SHA256 {
		return fmt.Errorf("%s has the checksum %s", p.rootName(m), found)
	}
	return os.WriteFile(filepath.Join(dir, envName), m.Env, 0o600)
}

// offer writes the manifest last, so that it never names half a root.
func (p sharedPack) offer(ctx context.Context, dir string) error {
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	root, err := os.Open(filepath.Join(dir, rootTar))
	if err != nil {
		return err
	}
	defer root.Close()
	m := manifest{BuiltAt: time.Now().UTC()}
	if m.Env, err = os.ReadFile(filepath.Join(dir, envName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if m.SHA256, m.Bytes, err = checksumOf(root); err != nil {
		return err
	}
	if err := p.bucket.Put(ctx, p.rootName(m), io.NewSectionReader(root, 0, m.Bytes)); err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return p.bucket.Put(ctx, p.manifestName(), bytes.NewReader(text))
}

func checksumOf(content io.Reader) (checksum string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

func (i Imports) workspace() string { return filepath.Base(i.dir) }

// Share lets other hosts fetch a file for the same workspace.
func (i Imports) Share(ctx context.Context, to bucket.Bucket, file Import) error {
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	content, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	return to.Put(ctx, sharedImport(i.workspace(), file.SHA256), content)
}

// FetchShared is Add for a file that another host shared.
func (i Imports) FetchShared(ctx context.Context, from bucket.Bucket, checksum string, check func(Import) error) (Import, error) {
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	object, err := from.Get(ctx, sharedImport(i.workspace(), checksum))
	if err != nil {
		return Import{}, err
	}
	defer object.Close()
	return i.Add(object, checksum, check)
}

// Unshare deletes a workspace's imported file from a bucket, or with no checksum
// all of its files and packs.
func Unshare(ctx context.Context, from bucket.Bucket, workspace, checksum string) error {
	if checksum != "" {
		return from.Remove(ctx, sharedImports(workspace)+"/"+checksum)
	}
	// An empty workspace makes the first name invalid, and so spares the default packs.
	if err := from.Remove(ctx, sharedImports(workspace)); err != nil {
		return err
	}
	return from.Remove(ctx, sharedPacks(workspace))
}
