package worktree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/rigs/rigs/shim/rig"
)

// MaxEntries leaves room in an archive for a plan and its packs.
const MaxEntries = MaxFiles + 1<<12

var errNoArchive = rig.FieldError("body", "is not a whole, uncompressed tar archive")

// Archive reads a push, and holds it to its limits.
type Archive struct {
	tar     *tar.Reader
	entries int
	bytes   int64
}

// NewArchive reads r up to the archive's end marker, which must be there.
func NewArchive(r io.Reader) *Archive { return &Archive{tar: tar.NewReader(unended{r})} }

// Next gives the next entry, or io.EOF.
func (a *Archive) Next() (*tar.Header, error) {
	header, err := a.tar.Next()
	switch {
	case errors.Is(err, tar.ErrHeader), errors.Is(err, tar.ErrFieldTooLong):
		return nil, errNoArchive
	case err != nil:
		return nil, err
	case a.entries >= MaxEntries:
		return nil, ErrTooManyFiles
	case header.Size > MaxBytes-a.bytes:
		return nil, ErrTooManyBytes
	}
	a.entries, a.bytes = a.entries+1, a.bytes+max(header.Size, 0)
	return header, nil
}

// Read reads the current entry.
func (a *Archive) Read(p []byte) (int, error) { return a.tar.Read(p) }

// unended makes an archive that stops short of its end marker an error.
type unended struct{ io.Reader }

func (u unended) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = errNoArchive
	}
	return n, err
}

// ReadPadding reads what follows an archive, and refuses anything but its padding.
func ReadPadding(r *bufio.Reader) error {
	rest, err := r.Peek(r.Size())
	switch {
	case len(bytes.Trim(rest, "\x00")) > 0 || err == nil:
		return rig.FieldError("body", "goes on after the end of its archive")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
