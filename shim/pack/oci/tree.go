package oci

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Limits on all of an image's layers together, overwritten files included.
const (
	maxBytes   = 8 << 30
	maxEntries = 1_000_000
	// maxTextBytes bounds the names and link targets that are held in memory.
	maxTextBytes = 128 << 20

	maxPathBytes = 2048
	maxNameBytes = 255

	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	// nobody takes the files of ids that a container cannot have.
	nobody = 65534
)

var (
	errTooLarge = fmt.Errorf("the image unpacks to more than %d GiB", maxBytes>>30)
	errTooMany  = fmt.Errorf("the image has more than %d files, or %d MiB of names", maxEntries, maxTextBytes>>20)
)

// Spool is an empty file, which takes the content of a Tree's files.
type Spool interface {
	io.Writer
	io.ReaderAt
}

// Tree is a file system that is made of layers. No name in a layer is ever used
// as a path on the host.
type Tree struct {
	spool   Spool
	spooled int64
	root    *node
	layer   int
	// These are what is left of the limits.
	bytes         int64
	entries, text int
}

// node is a file, a folder or a symbolic link. Hard links share one.
type node struct {
	kind         byte
	mode, mtime  int64
	uid, gid     int
	offset, size int64
	target       string
	children     map[string]child
	// cleared is the last layer that hid what lower ones had put in this folder.
	cleared int
}

// child is a name in a folder, with the last layer that used it.
type child struct {
	*node
	layer int
}

func newFolder() *node { return &node{kind: tar.TypeDir, mode: 0o755, children: map[string]child{}} }

// NewTree makes an empty tree.
func NewTree(spool Spool) *Tree {
	return &Tree{spool: spool, root: newFolder(), bytes: maxBytes, entries: maxEntries, text: maxTextBytes}
}

// Apply lays a tar archive on the tree. It reads to the stream's end, which is
// where a digest is checked.
func (t *Tree) Apply(layer io.Reader) error {
	t.layer++
	limited := &io.LimitedReader{R: layer, N: t.bytes + 1}
	err := t.addAll(tar.NewReader(limited))
	if err == nil {
		_, err = io.Copy(io.Discard, limited)
	}
	if t.bytes = limited.N - 1; t.bytes < 0 {
		return errTooLarge
	}
	return err
}

func (t *Tree) addAll(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := t.add(header, archive); err != nil {
			return fmt.Errorf("%.100q: %w", header.Name, err)
		}
	}
}

func (t *Tree) charge(textBytes int) error {
	if t.entries, t.text = t.entries-1, t.text-textBytes; t.entries < 0 || t.text < 0 {
		return errTooMany
	}
	return nil
}

func split(path string) ([]string, error) {
	names := slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
	switch {
	case len(path) > maxPathBytes || slices.ContainsFunc(names, func(name string) bool { return len(name) > maxNameBytes }):
		return nil, fmt.Errorf("a path has at most %d bytes, and each name in it %d", maxPathBytes, maxNameBytes)
	case slices.Contains(names, ".."):
		return nil, errors.New("the path leads out of the image")
	}
	return names, nil
}

func (t *Tree) add(header *tar.Header, content io.Reader) error {
	if err := t.charge(len(header.Name) + len(header.Linkname)); err != nil {
		return err
	}
	names, err := split(header.Name)
	if err != nil || len(names) == 0 || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	parent, err := t.makeFolders(names[:len(names)-1])
	if err != nil {
		return err
	}
	name := names[len(names)-1]
	if name == opaqueMarker {
		t.hideLower(parent)
		return nil
	}
	if hidden, ok := strings.CutPrefix(name, whiteoutPrefix); ok {
		if parent.children[hidden].layer < t.layer {
			delete(parent.children, hidden)
		}
		return nil
	}
	n, err := t.newNode(header, content)
	if err != nil {
		return err
	}
	switch old := parent.children[name].node; {
	case n.kind == tar.TypeDir && old != nil && old.kind == tar.TypeDir:
		n.children, n.cleared = old.children, old.cleared
	case n.kind == tar.TypeChar || n.kind == tar.TypeBlock || n.kind == tar.TypeFifo:
		delete(parent.children, name)
		return nil
	}
	parent.children[strings.Clone(name)] = child{n, t.layer}
	return nil
}

// makeFolders gives the folder at a path, and follows no link on the way.
func (t *Tree) makeFolders(names []string) (*node, error) {
	folder := t.root
	for _, name := range names {
		next := folder.children[name]
		if next.node == nil {
			if err := t.charge(len(name)); err != nil {
				return nil, err
			}
			next.node = newFolder()
		}
		if next.kind != tar.TypeDir {
			return nil, fmt.Errorf("it lies under %q, which is a link or a file", name)
		}
		if next.layer != t.layer {
			folder.children[strings.Clone(name)] = child{next.node, t.layer}
		}
		folder = next.node
	}
	return folder, nil
}

func (t *Tree) hideLower(folder *node) {
	if folder.cleared == t.layer {
		return
	}
	folder.cleared = t.layer
	for name, c := range folder.children {
		if c.layer < t.layer {
			delete(folder.children, name)
		} else if c.kind == tar.TypeDir {
			t.hideLower(c.node)
		}
	}
}

func (t *Tree) newNode(header *tar.Header, content io.Reader) (*node, error) {
	n := &node{
		kind: header.Typeflag, mode: header.Mode & 0o7777, mtime: max(header.ModTime.Unix(), 0),
		uid: int(min(uint(header.Uid), nobody)), gid: int(min(uint(header.Gid), nobody)),
	}
	switch header.Typeflag {
	case tar.TypeDir:
		n.children = map[string]child{}
	case tar.TypeSymlink:
		if n.target = strings.Clone(header.Linkname); n.target == "" || len(n.target) > maxPathBytes {
			return nil, fmt.Errorf("a link's target has 1 to %d bytes", maxPathBytes)
		}
	case tar.TypeLink:
		return t.linked(header.Linkname)
	case tar.TypeReg, tar.TypeGNUSparse:
		// A sparse file is far larger than the stream that holds it.
		if header.Size > maxBytes-t.spooled {
			return nil, errTooLarge
		}
		n.kind, n.offset, n.size = tar.TypeReg, t.spooled, header.Size
		t.spooled += n.size
		if _, err := io.CopyN(t.spool, content, n.size); err != nil {
			return nil, err
		}
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
	default:
		return nil, fmt.Errorf("it has the unknown type %q", header.Typeflag)
	}
	return n, nil
}

func (t *Tree) linked(path string) (*node, error) {
	names, err := split(path)
	if err != nil {
		return nil, err
	}
	n := t.root
	for i := 0; i < len(names) && n != nil; i++ {
		n = n.children[names[i]].node
	}
	if n == nil || n.kind == tar.TypeDir {
		return nil, fmt.Errorf("it is a hard link to %.100q, which is no file of the image", path)
	}
	return n, nil
}
