package landing

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
)

// The digests of what is neither a file nor a link.
const (
	aFolder  = "folder"
	aSpecial = "special"
)

// mergeFiles plans to change the files that the sender changed, and no others.
func (m *merge) mergeFiles() error {
	if !exists(guest.Worktree) {
		m.landed.Written = len(m.files)
		m.steps = append(m.steps, func() error { return os.Rename(m.tree, guest.Worktree) })
		return nil
	}
	tree := survey{".": aFolder}
	for name := range m.deleted {
		if err := m.mergeDeletion(tree, name); err != nil {
			return err
		}
	}
	for _, name := range m.folders {
		if err := m.mergeFolder(tree, name); err != nil {
			return err
		}
	}
	for _, name := range m.files.Names() {
		if err := m.mergeFile(tree, name); err != nil {
			return err
		}
	}
	return nil
}

// replacing records a conflict if the rig has changed a file since it was pushed.
func (m *merge) replacing(name, current string) {
	if current != m.base.Digests[name] && !m.settled[name] {
		m.conflict("", name)
	}
}

func (m *merge) mergeDeletion(tree survey, name string) error {
	current, err := tree.digest(name)
	if err != nil || current == "" || current == aFolder {
		return err
	}
	m.replacing(name, current)
	m.landed.Deleted++
	m.steps = append(m.steps, func() error {
		err := os.Remove(inWorktree(name))
		for folder := path.Dir(name); folder != "." && syscall.Rmdir(inWorktree(folder)) == nil; {
			folder = path.Dir(folder)
		}
		return err
	})
	return nil
}

// mergeFolder plans for a folder to exist, with no link on the way to it.
func (m *merge) mergeFolder(tree survey, name string) error {
	if name == "." || tree[name+"/"] != "" {
		return nil
	}
	tree[name+"/"] = aFolder
	if err := m.mergeFolder(tree, path.Dir(name)); err != nil {
		return err
	}
	current, err := tree.digest(name)
	blocked := current != "" && current != aFolder && !m.deleted[name]
	if blocked {
		m.replacing(name, current)
	}
	m.steps = append(m.steps, func() error {
		if blocked {
			if err := os.Remove(inWorktree(name)); err != nil {
				return err
			}
		}
		return os.MkdirAll(inWorktree(name), 0o755)
	})
	return err
}

func (m *merge) mergeFile(tree survey, name string) error {
	incoming, staged, target := m.files[name], m.tree+"/"+name, inWorktree(name)
	current, err := tree.digest(name)
	switch {
	case err != nil:
		return err
	case current == incoming:
		m.steps = append(m.steps, func() error { return copyMode(staged, target) })
		return nil
	case incoming == m.base.Digests[name] && !m.settled[name] && !m.force:
		return nil
	case current == aFolder:
		err = m.replacingFolder(name)
	default:
		m.replacing(name, current)
	}
	err = errors.Join(err, m.mergeFolder(tree, path.Dir(name)))
	m.landed.Written++
	m.steps = append(m.steps, func() error {
		if current == aFolder {
			if err := os.RemoveAll(target); err != nil {
				return err
			}
		}
		return os.Rename(staged, target)
	})
	return err
}

// replacingFolder records a conflict for each file that deletions would leave in it.
func (m *merge) replacingFolder(name string) error {
	return filepath.WalkDir(inWorktree(name), func(inside string, entry fs.DirEntry, err error) error {
		if inside = strings.TrimPrefix(inside, guest.Worktree+"/"); err == nil && !entry.IsDir() && !m.deleted[inside] {
			m.conflict("", inside)
		}
		return err
	})
}

func copyMode(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if current, err := os.Lstat(to); err != nil || current.Mode() == info.Mode() {
		return err
	}
	return os.Chmod(to, info.Mode())
}

// survey remembers the digests of the worktree's paths. A name that ends in a slash
// marks a folder that is planned for.
type survey map[string]string

// digest gives "" for a path that does not exist, or lies beyond a link.
func (s survey) digest(name string) (string, error) {
	if known, ok := s[name]; ok {
		return known, nil
	}
	if parent, err := s.digest(path.Dir(name)); parent != aFolder {
		return "", err
	}
	sum, err := digestFile(inWorktree(name))
	s[name] = sum
	return sum, err
}

func digestFile(name string) (string, error) {
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", err
	case info.IsDir():
		return aFolder, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(name)
		return digestOf(info.Mode(), []byte(target)), err
	case !info.Mode().IsRegular():
		return aSpecial, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := newBlobHash(info.Size())
	_, err = io.Copy(hash, file)
	return digest(info.Mode(), hash), err
}
