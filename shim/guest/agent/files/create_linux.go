package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
)

// maxNamesakes bounds the search for an unused name.
const maxNamesakes = 10000

// Create makes a new file, and its folders, from all of r. If the name is taken
// it uses 2-name, 3-name and so on. A failure leaves no file.
func Create(path string, r io.Reader) (guest.File, error) {
	path = account.Resolve(path)
	defer account.Assume()()
	file, err := createNew(path, r)
	return file, describe("create", path, err)
}

func createNew(path string, r io.Reader) (guest.File, error) {
	dir, name := filepath.Split(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return guest.File{}, err
	}
	draft, err := draftBeside(path)
	if err != nil {
		return guest.File{}, err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	size, err := io.Copy(draft, r)
	if err = errors.Join(err, draft.Close()); err != nil {
		return guest.File{}, err
	}
	for n := 2; n <= maxNamesakes; n++ {
		// Unlike a rename, a link never replaces.
		if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
			return guest.File{Path: path, Size: size}, err
		}
		path = fmt.Sprintf("%s%d-%s", dir, n, name)
	}
	return guest.File{}, fmt.Errorf("the folder already has %d files of that name", maxNamesakes)
}
