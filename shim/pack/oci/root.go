package oci

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"
	"time"
)

// mountPoints are emptied, and never left as links for a runtime to mount through.
var mountPoints = map[string]int64{"dev": 0o755, "proc": 0o755, "run": 0o755, "sys": 0o755, "tmp": 0o1777}

// machineFiles in /etc are written by each machine's agent.
var machineFiles = []string{"hostname", "hosts", "machine-id", "resolv.conf"}

// WriteRoot writes the tree as a machine's root file system. Any tar can unpack
// the archive safely: each name comes once and after its folder, a hard link
// follows its file, and there are no devices.
func (t *Tree) WriteRoot(w io.Writer) error {
	for name, mode := range mountPoints {
		t.root.children[name] = child{node: &node{kind: tar.TypeDir, mode: mode}}
	}
	etc, err := t.makeFolders([]string{"etc"})
	if err != nil {
		return errors.New("the image's /etc is not a folder")
	}
	for _, name := range machineFiles {
		delete(etc.children, name)
	}
	// The agent reads it before anything can run.
	if etc.children["group"].node == nil {
		etc.children["group"] = child{node: &node{kind: tar.TypeReg, mode: 0o644}}
	}
	buffered := bufio.NewWriterSize(w, 1<<20)
	out := rootWriter{tar.NewWriter(buffered), t.spool, map[*node]string{}, make([]byte, 256<<10)}
	if err := out.write(".", t.root); err != nil {
		return err
	}
	return errors.Join(out.archive.Close(), buffered.Flush())
}

type rootWriter struct {
	archive *tar.Writer
	spool   Spool
	// written holds the first name of each file.
	written map[*node]string
	buffer  []byte
}

func (w rootWriter) write(path string, n *node) error {
	header := &tar.Header{
		Format: tar.FormatGNU, Typeflag: n.kind, Name: path, Linkname: n.target, Size: n.size,
		Mode: n.mode, Uid: n.uid, Gid: n.gid, ModTime: time.Unix(n.mtime, 0),
	}
	if first, ok := w.written[n]; ok {
		header.Typeflag, header.Linkname, header.Size = tar.TypeLink, first, 0
	} else if n.kind == tar.TypeReg {
		w.written[n] = path
	}
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(w.archive, io.NewSectionReader(w.spool, n.offset, header.Size), w.buffer); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		if err := w.write(path+"/"+name, n.children[name].node); err != nil {
			return err
		}
	}
	return nil
}
