package checkout

import (
	"archive/tar"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/gateway/sift"
)

const (
	chunkBytes = sift.StartBytes
	// unsure is the stamp of a file that could change again within the same tick of
	// the file system's clock. It matches nothing, so the file is sent again.
	unsure = 1
	// The ticks of most file systems, and of those that keep whole seconds.
	fineTick, coarseTick = 20 * time.Millisecond, 2 * time.Second
)

// tree knows which paths under a root are folders, with no link on the way.
type tree struct {
	root    string
	folders map[string]bool
}

func newTree(root string) tree { return tree{root, map[string]bool{".": true}} }

func (t tree) isFolder(name string) bool {
	is, known := t.folders[name]
	if !known {
		info, err := os.Lstat(t.root + "/" + name)
		is = err == nil && info.IsDir() && t.isFolder(path.Dir(name))
		t.folders[name] = is
	}
	return is
}

// archive writes the files that differ from those that a rig was sent.
type archive struct {
	tree
	tar   *tar.Writer
	chunk []byte
	force bool
	// sent holds the rig's stamps, and loses each file that is still here.
	sent map[string]uint64
	// stamps holds those of the files written.
	stamps map[string]uint64
	left   []Left
}

func stampOf(stat *unix.Stat_t) uint64 {
	tick := fineTick
	if stat.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	if time.Since(time.Unix(stat.Ctim.Unix())).Abs() < tick {
		return unsure
	}
	var facts []byte
	for _, fact := range [...]int64{stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), int64(stat.Ino), int64(stat.Mode)} {
		facts = binary.LittleEndian.AppendUint64(facts, uint64(fact))
	}
	hash := fnv.New64a()
	hash.Write(facts)
	return max(hash.Sum64(), unsure+1)
}

// add writes a path if it is a file or a link that has changed.
func (a *archive) add(name string, tracked bool) error {
	if !tracked && sift.SecretName(name) {
		a.left = append(a.left, Left{Secret, name})
		return nil
	}
	var stat unix.Stat_t
	source := a.root + "/" + name
	if err := unix.Lstat(source, &stat); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	kind, stamp := stat.Mode&unix.S_IFMT, stampOf(&stat)
	if kind != unix.S_IFREG && kind != unix.S_IFLNK || !a.isFolder(path.Dir(name)) {
		return nil
	}
	if stamp == a.sent[name] && stamp != unsure && !a.force {
		delete(a.sent, name)
		return nil
	}
	header := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o777), Format: tar.FormatGNU}
	var err error
	if kind == unix.S_IFREG {
		header.Size = stat.Size
		err = a.addFile(source, header, tracked)
	} else if header.Linkname, err = os.Readlink(source); err == nil {
		header.Typeflag = tar.TypeSymlink
		err = a.tar.WriteHeader(header)
	}
	if errors.Is(err, errPrivateKey) {
		a.left = append(a.left, Left{Secret, name})
		return nil
	} else if err != nil {
		return fmt.Errorf("send %s: %w", name, err)
	}
	delete(a.sent, name)
	a.stamps[name] = stamp
	return nil
}

var (
	errPrivateKey = errors.New("it holds a private key")
	errShrank     = errors.New("it changed while it was being read; push again")
)

// addFile makes three system calls for a small file, where package os would make
// twice as many.
func (a *archive) addFile(source string, header *tar.Header, vetted bool) error {
	fd, err := unix.Open(source, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	for done := int64(0); ; {
		n, err := unix.Read(fd, a.chunk[:min(header.Size-done, chunkBytes)])
		switch {
		case err != nil:
			return err
		case n == 0 && done < header.Size:
			return errShrank
		case done == 0 && !vetted && sift.SecretContent(a.chunk[:n]):
			return errPrivateKey
		case done == 0:
			err = a.tar.WriteHeader(header)
		}
		if err == nil {
			_, err = a.tar.Write(a.chunk[:n])
		}
		if done += int64(n); err != nil || done == header.Size {
			return err
		}
	}
}

// addFolder keeps the place of a submodule, even one that is not checked out.
func (a *archive) addFolder(name string) error {
	if !a.isFolder(name) {
		return nil
	}
	return a.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755, Format: tar.FormatGNU})
}

// addPacks writes the files of a folder under another name.
func (a *archive) addPacks(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			err = a.addFile(from+"/"+entry.Name(), &tar.Header{Name: to + "/" + entry.Name(), Mode: 0o444, Size: info.Size(), Format: tar.FormatGNU}, true)
		}
		if err != nil {
			return fmt.Errorf("send history: %w", err)
		}
	}
	return err
}

func newArchive(root string, w io.Writer, sent map[string]uint64, force bool) *archive {
	return &archive{tree: newTree(root), tar: tar.NewWriter(w), chunk: make([]byte, chunkBytes), force: force, sent: sent, stamps: map[string]uint64{}}
}
