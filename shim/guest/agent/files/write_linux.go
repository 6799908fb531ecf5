package files

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
)

// maxLinks is the kernel's own limit on a chain of symbolic links.
const maxLinks = 40

// Write makes a file, and its folders, from all of r. The old content stays
// until the new has arrived and has room.
func Write(path string, r io.Reader) (guest.File, error) {
	path = account.Resolve(path)
	defer account.Assume()()
	size, err := write(path, r)
	return guest.File{Path: path, Size: size}, describe("write", path, err)
}

func write(path string, r io.Reader) (int64, error) {
	old, info, err := openRegular(path, os.O_WRONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return create(path, r)
	}
	if err != nil {
		return 0, err
	}
	defer old.Close()
	// A new file could not keep another's ownership, or the old one's other names.
	if stat := info.Sys().(*syscall.Stat_t); stat.Uid != guest.UID || stat.Gid != guest.UID || stat.Nlink != 1 {
		return overwrite(old, r)
	}
	target := followLinks(path)
	draft, err := draftBeside(target)
	if errors.Is(err, fs.ErrPermission) {
		return overwrite(old, r)
	}
	if err != nil {
		return 0, err
	}
	return publish(draft, target, info, r)
}

func create(path string, r io.Reader) (int64, error) {
	target := followLinks(path)
	dir, name := filepath.Split(target)
	if name == "" || name == "." || name == ".." {
		return 0, errFolder
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	draft, err := draftBeside(target)
	if err != nil {
		return 0, err
	}
	return publish(draft, target, nil, r)
}

// followLinks gives the name that writing to path would change. Unlike
// filepath.EvalSymlinks, it follows a link whose target does not exist yet.
func followLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return path
}

func draftBeside(target string) (*os.File, error) {
	dir, _ := filepath.Split(target)
	return os.OpenFile(dir+".rig-"+strconv.FormatUint(rand.Uint64(), 36), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// publish fills a draft and renames it over target, with the mode of old if any.
func publish(draft *os.File, target string, old fs.FileInfo, r io.Reader) (size int64, err error) {
	if old != nil {
		err = draft.Chmod(old.Mode())
	}
	if err == nil {
		size, err = io.Copy(draft, r)
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), target)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return size, err
}

// overwrite changes a file in place, once the content has arrived and its space
// is reserved.
func overwrite(file *os.File, r io.Reader) (int64, error) {
	staged, err := os.OpenFile("/tmp", os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil {
		return 0, err
	}
	defer staged.Close()
	size, err := io.Copy(staged, r)
	if err != nil {
		return 0, err
	}
	if size > 0 {
		err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
		if err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
			return 0, err
		}
	}
	if _, err := io.Copy(file, io.NewSectionReader(staged, 0, size)); err != nil {
		return 0, err
	}
	return size, file.Truncate(size)
}
