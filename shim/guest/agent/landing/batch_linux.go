package landing

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	batchBytes = 512 << 10
	batchFiles = 256
	writers    = 2
)

// batcher writes small files in the background, while the archive is read.
type batcher struct {
	writing errgroup.Group
	filling *batch
}

type batch struct {
	files   []smallFile
	content []byte
}

type smallFile struct {
	path string
	mode fs.FileMode
	size int
	// stat is filled once the file is written.
	stat *fileStat
}

// batches are reused, since fresh memory costs more than filling it.
var batches = sync.Pool{New: func() any { return &batch{content: make([]byte, 0, batchBytes)} }}

// add gives room for a file of up to batchBytes, to be filled before the next call.
func (b *batcher) add(target string, mode fs.FileMode, size int, stat *fileStat) []byte {
	if b.filling != nil && (len(b.filling.content)+size > batchBytes || len(b.filling.files) == batchFiles) {
		b.dispatch()
	}
	if b.filling == nil {
		b.filling = batches.Get().(*batch)
	}
	used := len(b.filling.content)
	b.filling.files, b.filling.content = append(b.filling.files, smallFile{target, mode, size, stat}), b.filling.content[:used+size]
	return b.filling.content[used:]
}

func (b *batcher) dispatch() {
	full := b.filling
	b.filling = nil
	b.writing.Go(func() error {
		err := full.write()
		full.files, full.content = full.files[:0], full.content[:0]
		batches.Put(full)
		return err
	})
}

// settle waits until every file so far is written.
func (b *batcher) settle() error {
	if b.filling != nil {
		b.dispatch()
	}
	return b.writing.Wait()
}

// write keeps the last folder open, which spares looking up each of its parents again.
func (b *batch) write() (err error) {
	openFolder, dir, content := "", -1, b.content
	defer func() { _ = unix.Close(dir) }()
	for _, file := range b.files {
		folder, name := path.Split(file.path)
		if folder != openFolder {
			_ = unix.Close(dir)
			openFolder = folder
			dir, err = unix.Open(folder, unix.O_PATH|unix.O_CLOEXEC, 0)
		}
		if err == nil {
			err = file.writeAt(dir, name, content[:file.size])
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
		content = content[file.size:]
	}
	return nil
}

// writeAt makes four system calls, where package os would make nearly twice as many.
func (f smallFile) writeAt(dir int, name string, content []byte) error {
	fd, err := unix.Openat(dir, name, createFlags, uint32(f.mode))
	if err != nil {
		return err
	}
	for n := 0; len(content) > 0 && err == nil; content = content[max(n, 0):] {
		n, err = unix.Write(fd, content)
	}
	var stat unix.Stat_t
	err = errors.Join(err, unix.Fstat(fd, &stat), unix.Close(fd))
	*f.stat = statOf(&stat)
	return err
}
