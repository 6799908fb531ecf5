package landing

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

const readBytes = 256 << 10

// stage is an archive unpacked beside the worktree.
type stage struct {
	// tree holds the files, and envelope the rest.
	tree, envelope string
	files          worktree.Table
	// folders holds those that the archive names, and made all that exist.
	folders []string
	made    map[string]bool

	small batcher
	// stats holds those of the small files, by target, which spares looking each up again.
	stats map[string]*fileStat
}

// unpack reads all of input.
func unpack(scratch string, input io.Reader) (*stage, error) {
	s := &stage{tree: scratch + "/tree", envelope: scratch + "/envelope", files: worktree.Table{}, made: map[string]bool{scratch: true}}
	s.stats = map[string]*fileStat{}
	s.small.writing.SetLimit(writers)
	defer syscall.Umask(syscall.Umask(0))
	buffered := bufio.NewReaderSize(input, readBytes)
	err := s.makeFolder(s.tree, 0o755)
	if err == nil {
		err = s.read(worktree.NewArchive(buffered))
	}
	switch err = errors.Join(err, s.small.settle()); {
	case errors.Is(err, syscall.ENOSPC):
		return nil, rig.Errorf(rig.TooLarge, "the rig's disk is too small for this push; open one with more disk_mb")
	case err != nil:
		return nil, err
	}
	return s, worktree.ReadPadding(buffered)
}

func (s *stage) read(archive *worktree.Archive) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := s.add(header, archive); err != nil {
			return err
		}
	}
}

func refuse(header *tar.Header, why string) error {
	return rig.FieldError("body", "has the entry %.300q, which %s", header.Name, why)
}

func (s *stage) add(header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), fs.FileMode(header.Mode).Perm()
	switch {
	case header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case !filepath.IsLocal(name):
		return refuse(header, "leads out of the worktree")
	case name == "." && header.Typeflag == tar.TypeDir:
		return nil
	}
	target := s.tree + "/" + name
	rest, enveloped := strings.CutPrefix(name, worktree.Envelope)
	if enveloped {
		target = s.envelope + "/" + rest
	}
	err := s.makeRoom(name, target)
	if err == nil && header.Typeflag == tar.TypeDir {
		s.folders = append(s.folders, name)
		err = s.makeFolder(target, uint32(mode)|0o700)
	} else if err == nil {
		var sum string
		if sum, err = s.addFile(header, target, mode, content); !enveloped {
			s.files[name] = sum
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return refuse(header, "clashes with an earlier one")
	}
	return err
}

// makeRoom makes a path's folders. As in tar, a later entry replaces an earlier.
func (s *stage) makeRoom(name, target string) error {
	if s.files[name] != "" {
		delete(s.files, name)
		delete(s.stats, target)
		return errors.Join(s.small.settle(), os.Remove(target))
	}
	return s.makeFolder(path.Dir(target), 0o755)
}

// makeFolder fails on what is there already, so nothing is written through a link.
func (s *stage) makeFolder(folder string, mode uint32) error {
	if s.made[folder] {
		return nil
	}
	if len(s.made) > worktree.MaxEntries {
		return worktree.ErrTooManyFiles
	}
	if err := s.makeFolder(path.Dir(folder), 0o755); err != nil {
		return err
	}
	s.made[folder] = true
	return os.Mkdir(folder, fs.FileMode(mode))
}

func (s *stage) addFile(header *tar.Header, target string, mode fs.FileMode, content io.Reader) (sum string, err error) {
	switch header.Typeflag {
	case tar.TypeSymlink:
		return digestOf(fs.ModeSymlink, []byte(header.Linkname)), os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		original := path.Clean(header.Linkname)
		if s.files[original] == "" {
			return "", refuse(header, "links to no earlier file")
		}
		return s.files[original], errors.Join(s.small.settle(), os.Link(s.tree+"/"+original, target))
	case tar.TypeReg, tar.TypeGNUSparse:
	default:
		return "", refuse(header, "is not a file, a folder or a link")
	}
	if header.Size > batchBytes {
		return writeLarge(target, mode, header.Size, content)
	}
	stat := new(fileStat)
	s.stats[target] = stat
	buffer := s.small.add(target, mode, int(header.Size), stat)
	_, err = io.ReadFull(content, buffer)
	return digestOf(mode, buffer), err
}

const createFlags = syscall.O_WRONLY | syscall.O_CREAT | syscall.O_EXCL | syscall.O_CLOEXEC

func writeLarge(target string, mode fs.FileMode, size int64, content io.Reader) (string, error) {
	file, err := os.OpenFile(target, createFlags, mode)
	if err != nil {
		return "", err
	}
	hash := newBlobHash(size)
	_, err = io.CopyBuffer(io.MultiWriter(file, hash), content, make([]byte, readBytes))
	return digest(mode, hash), errors.Join(err, file.Close())
}
