// Package files reads and writes files with the permissions of the machine's user.
package files

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/rig"
)

// chunkBytes fits one packet.
const chunkBytes = 60 << 10

// Read copies a file, or a part of it, to w.
func Read(request guest.ReadRequest, w io.Writer) (guest.File, error) {
	request.Path = account.Resolve(request.Path)
	size, err := read(request, w)
	return guest.File{Path: request.Path, Size: size}, describe("read", request.Path, err)
}

func read(request guest.ReadRequest, w io.Writer) (size int64, err error) {
	restore := account.Assume()
	file, info, err := openRegular(request.Path, os.O_RDONLY)
	restore()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	length := request.Length
	if length == 0 {
		length = math.MaxInt64
	}
	if request.Limit > 0 && min(length, info.Size()-request.Offset) > request.Limit {
		return 0, request.TooLarge()
	}
	if request.Offset > 0 {
		if _, err := file.Seek(request.Offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	// Files in /proc claim to be empty, so only the end of file ends a read.
	buf := make([]byte, min(chunkBytes, max(info.Size(), 4096)))
	n, err := io.CopyBuffer(w, io.LimitReader(file, length), buf)
	if n == 0 {
		return info.Size(), err
	}
	return max(info.Size(), request.Offset+n), err
}

// openRegular looks before it opens, since opening a device can have effects,
// and opens without blocking in case a FIFO has just taken the file's place.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errFolder
	case !info.Mode().IsRegular():
		return nil, nil, errSpecial
	}
	fd, err := syscall.Open(path, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), path), info, nil
}

var (
	errFolder  = errors.New("is a folder, not a file")
	errSpecial = errors.New("is a device, pipe or socket, not a file; use exec")
)

// describe names the path that the caller knows, not a temporary one.
func describe(operation, path string, err error) error {
	if _, known := errors.AsType[*rig.Error](err); known || err == nil {
		return err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	failure := rig.Errorf(rig.ActionFailed, "%s %s: %v", operation, path, err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		failure.Field = "path"
	case errors.Is(err, fs.ErrPermission):
		failure.Detail += " for the user " + guest.User + "; use exec with sudo"
	}
	return failure
}
