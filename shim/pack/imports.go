package pack

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/rigs/rigs/shim/pack/qcow2"
	"github.com/rigs/rigs/shim/rig"
)

// MaxImportBytes bounds an imported file.
const MaxImportBytes = 32 << 30

// ErrImportTooLarge refuses a file past MaxImportBytes.
var ErrImportTooLarge = rig.Errorf(rig.TooLarge, "an image is at most %d GiB", MaxImportBytes>>30)

// ChecksumPattern matches a SHA-256 in lower-case hex.
var ChecksumPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

var workspacePattern = regexp.MustCompile(`^[\w-]{1,128}$`)

// Imports holds one workspace's qcow2 files, each named by its checksum. They
// are data, and no cache.
type Imports struct{ dir string }

// OpenImports gives a workspace's folder under dir.
func OpenImports(dir, workspace string) (Imports, error) {
	if !workspacePattern.MatchString(workspace) {
		return Imports{}, rig.Errorf(rig.Invalid, "%.64q is no workspace's id", workspace)
	}
	return Imports{filepath.Join(dir, workspace)}, nil
}

// Import is a qcow2 file that refers to no other.
type Import struct {
	Path, SHA256         string
	FileBytes, DiskBytes int64
}

func (i Imports) path(checksum string) (string, error) {
	if !ChecksumPattern.MatchString(checksum) {
		return "", rig.FieldError("sha256", "must be 64 hex digits")
	}
	return filepath.Join(i.dir, checksum+".qcow2"), nil
}

// Find gives a file that is here, or fails with fs.ErrNotExist.
func (i Imports) Find(checksum string) (Import, error) {
	path, err := i.path(checksum)
	if err != nil {
		return Import{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Import{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return Import{}, err
	}
	_, diskBytes, err := inspect(file)
	return Import{Path: path, SHA256: checksum, FileBytes: stat.Size(), DiskBytes: diskBytes}, err
}

func inspect(r io.Reader) (head []byte, diskBytes int64, err error) {
	if head, err = io.ReadAll(io.LimitReader(r, qcow2.HeaderBytes)); err != nil {
		return nil, 0, fmt.Errorf("read the image: %w", err)
	}
	if diskBytes, err = qcow2.Inspect(head); err != nil {
		return nil, 0, rig.Errorf(rig.Invalid, "the image is refused: %v", err)
	}
	return head, diskBytes, nil
}

// Add stores a file, if it has the checksum that is given, if any, and passes check.
func (i Imports) Add(content io.Reader, checksum string, check func(Import) error) (Import, error) {
	head, diskBytes, err := inspect(content)
	if err != nil {
		return Import{}, err
	}
	if err := os.MkdirAll(i.dir, 0o700); err != nil {
		return Import{}, err
	}
	added := Import{Path: filepath.Join(i.dir, rand.Text()+partSuffix), DiskBytes: diskBytes}
	draft, err := createBounded(added.Path)
	if err != nil {
		return Import{}, err
	}
	defer os.Remove(draft.file.Name())
	defer draft.file.Close()
	hash := sha256.New()
	added.FileBytes, err = io.Copy(io.MultiWriter(draft, hash), io.LimitReader(io.MultiReader(bytes.NewReader(head), content), MaxImportBytes+1))
	added.SHA256 = hex.EncodeToString(hash.Sum(nil))
	switch {
	case err != nil:
		return Import{}, fmt.Errorf("store the image: %w", err)
	case added.FileBytes > MaxImportBytes:
		return Import{}, ErrImportTooLarge
	case checksum != "" && checksum != added.SHA256:
		return Import{}, rig.FieldError("sha256", "does not match the file, whose checksum is %s", added.SHA256)
	}
	if err := check(added); err != nil {
		return Import{}, err
	}
	if added.Path, err = i.path(added.SHA256); err == nil {
		err = draft.file.Sync()
	}
	if err == nil {
		err = os.Rename(draft.file.Name(), added.Path)
	}
	return added, err
}

// Fetch is Add for a file at a URL, which needs its checksum.
func (i Imports) Fetch(ctx context.Context, transport http.RoundTripper, address, checksum string, check func(Import) error) (Import, error) {
	if _, err := i.path(checksum); err != nil {
		return Import{}, err
	}
	ctx, cancel := withFetchLimit(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return Import{}, rig.FieldError("url", "is malformed")
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The URL may hold a signature, and a rig's detail is for every member.
		return Import{}, rig.FieldError("url", "cannot be fetched: %.300v", failure.Err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Import{}, rig.FieldError("url", "answered with status %d", response.StatusCode)
	}
	if response.ContentLength > MaxImportBytes {
		return Import{}, ErrImportTooLarge
	}
	return i.Add(response.Body, checksum, check)
}

// Remove deletes a file, or with no checksum all of them. Machines that run
// from one keep it open.
func (i Imports) Remove(checksum string) error {
	if checksum == "" {
		return os.RemoveAll(i.dir)
	}
	path, err := i.path(checksum)
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}

const partSuffix = ".part"

// SweepImports deletes the half-written files that a crash left under dir.
func SweepImports(dir string) error {
	parts, err := filepath.Glob(filepath.Join(dir, "*", "*"+partSuffix))
	for _, part := range parts {
		if stat, gone := os.Stat(part); gone == nil && time.Since(stat.ModTime()) > FetchLimit {
			err = errors.Join(err, os.Remove(part))
		}
	}
	return err
}

// Imported gives the pack whose root disk is an imported file. It caches only
// the snapshots, under a key that the file's folder keeps to its workspace.
func (s *Store) Imported(ctx context.Context, recipe Recipe, file Import, progress Progress) (Pack, error) {
	p, err := s.ensurePack(ctx, Key(customLabel+recipe.Revision, file.Path), recipe, progress, func(string, Progress) error { return nil })
	p.Import = &file
	return p, err
}
