package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/wire"
)

// maxNamesakes bounds the search for an unused name.
const maxNamesakes = 10000

// newFile is a file that has no name of its own until all of its set have arrived.
type newFile struct {
	draft *os.File
	name  string
	size  int64
}

// Create makes a folder and new files in it, as guest.CreateFilesMethod says.
func Create(folder string, stream *wire.Stream) ([]guest.File, error) {
	folder = account.Resolve(folder)
	defer account.Assume()()
	created, err := createAll(folder+"/", stream)
	return created, describe("create files in", folder, err)
}

func createAll(dir string, stream *wire.Stream) ([]guest.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	var set []*newFile
	defer func() {
		for _, file := range set {
			_ = file.draft.Close()
			_ = os.Remove(file.draft.Name())
		}
	}()
	for {
		channel, data, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nameAll(dir, set)
		case err != nil:
			return nil, err
		case channel == wire.Part:
			draft, err := draftBeside(dir)
			if err != nil {
				return nil, err
			}
			set = append(set, &newFile{draft: draft, name: string(data)})
		case len(set) == 0:
			return nil, errors.New("content came before any name")
		default:
			file := set[len(set)-1]
			if _, err := file.draft.Write(data); err != nil {
				return nil, err
			}
			file.size += int64(len(data))
		}
	}
}

func nameAll(dir string, set []*newFile) ([]guest.File, error) {
	var named []guest.File
	for _, file := range set {
		path, err := file.takeName(dir)
		if err != nil {
			for _, earlier := range named {
				_ = os.Remove(earlier.Path)
			}
			return nil, err
		}
		named = append(named, guest.File{Path: path, Size: file.size})
	}
	return named, nil
}

func (f *newFile) takeName(dir string) (string, error) {
	if err := f.draft.Close(); err != nil {
		return "", err
	}
	path := dir + f.name
	for n := 2; n <= maxNamesakes; n++ {
		// Unlike a rename, a link never replaces.
		if err := os.Link(f.draft.Name(), path); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		path = fmt.Sprintf("%s%d-%s", dir, n, f.name)
	}
	return "", fmt.Errorf("the folder already has %d files named %s", maxNamesakes, f.name)
}
