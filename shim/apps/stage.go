// Package apps makes private copies of the apps that devices install. A device's
// tools see only the copy, which nobody can change once it has been checked.
package apps

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rigs/rigs/shim/rig"
)

// The limits of one app.
const (
	MaxBytes   = 2 << 30
	MaxEntries = 100_000
	maxDepth   = 64
	// maxPathBytes is the longest path of macOS.
	maxPathBytes = 1024
)

// ErrTooLarge refuses an app past MaxBytes.
var ErrTooLarge = &rig.Error{Code: rig.TooLarge, Field: "path", Detail: fmt.Sprintf("path leads to an app of more than %d GiB", MaxBytes>>30)}

var errTooMany = &rig.Error{Code: rig.TooLarge, Field: "path", Detail: fmt.Sprintf("path leads to an app of more than %d files, or %d folders deep", MaxEntries, maxDepth)}

// Stage is a copy under way, in a folder of its own.
type Stage struct {
	root *os.Root
	// room is how many bytes the disk can spare.
	room    int64
	bytes   int64
	entries int
	links   []string
}

// NewStage makes dir, which may take up to room bytes.
func NewStage(dir string, room int64) (*Stage, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &Stage{root: root, room: room}, err
}

// Close leaves the copy where it is.
func (s *Stage) Close() error { return s.root.Close() }

// AddFile copies one file.
func (s *Stage) AddFile(name string, mode fs.FileMode, content io.Reader) error {
	if err := s.makeParent(name); err != nil {
		return err
	}
	file, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|mode&0o111)
	if err != nil {
		return refuseEntry(name, err)
	}
	n, err := io.Copy(file, io.LimitReader(content, min(MaxBytes, s.room)-s.bytes+1))
	switch s.bytes += n; {
	case s.bytes > MaxBytes:
		err = ErrTooLarge
	case s.bytes > s.room:
		err = rig.Errorf(rig.NoCapacity, "the host's disk has no room for the app")
	}
	return errors.Join(err, file.Close())
}

func (s *Stage) addFolder(name string) error {
	if err := s.makeParent(name); err != nil {
		return err
	}
	return refuseEntry(name, s.root.MkdirAll(name, 0o755))
}

func (s *Stage) addLink(name, target string) error {
	if err := s.makeParent(name); err != nil {
		return err
	}
	// A name from an archive may be part of a header of a megabyte.
	s.links = append(s.links, strings.Clone(name))
	return refuseEntry(name, s.root.Symlink(target, name))
}

// makeParent counts an entry, and the folders that it implies.
func (s *Stage) makeParent(name string) error {
	if !filepath.IsLocal(name) {
		return refuseEntry(name, errors.New("it is outside the app"))
	}
	if len(name) > maxPathBytes {
		return refuseEntry(name, syscall.ENAMETOOLONG)
	}
	depth := strings.Count(name, "/")
	_, missing := s.root.Stat(path.Dir(name))
	if s.entries++; missing != nil {
		s.entries += depth
	}
	switch {
	case s.entries > MaxEntries || depth > maxDepth:
		return errTooMany
	case missing == nil:
		return nil
	}
	return refuseEntry(name, s.root.MkdirAll(path.Dir(name), 0o755))
}

// checkLinks comes last, since a later link can change where an earlier one leads.
func (s *Stage) checkLinks() error {
	for _, name := range s.links {
		if _, err := s.root.Stat(name); err != nil {
			return forbidden("holds the link %.200q, which leads to nothing inside the app", name)
		}
	}
	return nil
}

// AddTar unpacks a folder's content from a stranger's archive.
func (s *Stage) AddTar(content io.Reader) error {
	for archive := tar.NewReader(content); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A sender that left files out says so only after the archive's end.
			_, err = io.Copy(io.Discard, content)
			return cmp.Or(err, s.checkLinks())
		} else if err != nil {
			return fmt.Errorf("read the app: %w", err)
		}
		switch name := path.Clean(header.Name); {
		case header.Size > MaxBytes-s.bytes:
			err = ErrTooLarge
		case header.Typeflag == tar.TypeReg:
			err = s.AddFile(name, header.FileInfo().Mode(), archive)
		case header.Typeflag == tar.TypeDir:
			err = s.addFolder(name)
		case header.Typeflag == tar.TypeSymlink:
			err = s.addLink(name, header.Linkname)
		default:
			err = refuseEntry(name, errSpecial)
		}
		if err != nil {
			return err
		}
	}
}

var errSpecial = errors.New("it is no file, folder or symbolic link")

func refuseEntry(name string, err error) error {
	if err == nil {
		return nil
	}
	return rig.FieldError("path", "holds %.200q, which cannot be copied: %v", name, withoutPath(err))
}

func forbidden(format string, args ...any) error {
	refusal := rig.FieldError("path", format, args...)
	refusal.Code = rig.Forbidden
	return refusal
}

// withoutPath keeps the host's paths out of what a caller is told.
func withoutPath(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
