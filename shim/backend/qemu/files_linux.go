package qemu

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

const (
	pageBytes = 4096
	// linkBufferBytes lets several full frames wait in the link's socket.
	linkBufferBytes = 1 << 20
)

// memoryFile makes a nameless file in RAM.
func memoryFile(name string, size int64) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("make memory file: %w", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err := file.Truncate(size); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// sealedFile makes a memory file that nobody can change once fill has run.
func sealedFile(name string, size int64, fill func(*os.File) error) (*os.File, error) {
	file, err := memoryFile(name, size)
	if err != nil {
		return nil, err
	}
	if err = fill(file); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("load %s: %w", name, err), file.Close())
	}
	return file, nil
}

// sealedCopy loads the file at path into a sealed memory file.
func sealedCopy(name, path string) (*os.File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	stat, err := source.Stat()
	if err != nil {
		return nil, err
	}
	return sealedFile(name, stat.Size(), func(file *os.File) error { return copyPages(file, source) })
}

// copyPages copies the pages of source that are not all zeros to the same places.
func copyPages(target, source *os.File) error {
	buffer, zeros := make([]byte, 256*pageBytes), make([]byte, pageBytes)
	for offset := int64(0); ; {
		next, err := source.Seek(offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return nil
		}
		if err != nil {
			return err
		}
		n, err := source.ReadAt(buffer, next)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		for start := 0; start < n; start += pageBytes {
			end := start
			for end < n && !bytes.HasPrefix(zeros, buffer[end:min(end+pageBytes, n)]) {
				end = min(end+pageBytes, n)
			}
			if _, err := target.WriteAt(buffer[start:end], next+int64(start)); err != nil {
				return err
			}
			start = end
		}
		offset = next + int64(n)
	}
}

// namelessFile makes a file on dir's file system that lasts while it is open.
func namelessFile(dir string, content []byte) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "overlay-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if _, writeErr := file.Write(content); err != nil || writeErr != nil {
		return nil, errors.Join(err, writeErr, file.Close())
	}
	return file, nil
}

// socketPair gives our end of a connection and the end for QEMU.
func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("make socket pair: %w", err)
	}
	for _, fd := range fds {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, linkBufferBytes)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}
