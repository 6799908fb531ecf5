package patch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/backend/sparse"
)

// An entry of /proc/PID/pagemap.
const (
	entryBytes = 8
	inRAM      = 1 << 63
	inSwap     = 1 << 62
	ofFile     = 1 << 61

	entriesPerRead = 1 << 14
)

// copiers lets one read while another writes. A file takes one write at a time.
const copiers = 2

// Find gives the place of m's base in a process that has no patch over it yet.
func Find(pid int, m Memory) (Mapping, error) {
	var base unix.Stat_t
	proc, err := procfs.NewProc(pid)
	if err := errors.Join(err, unix.Fstat(int(m.Base.Fd()), &base)); err != nil {
		return Mapping{}, err
	}
	maps, err := proc.ProcMaps()
	if err != nil {
		return Mapping{}, err
	}
	for _, found := range maps {
		if found.Dev == base.Dev && found.Inode == base.Ino && found.Offset == 0 && found.Perms.Private {
			return Mapping{pid: pid, address: found.StartAddr, bytes: m.Bytes}, nil
		}
	}
	return Mapping{}, errors.New("the hypervisor has not mapped the guest's memory")
}

// CopyChanges writes the pages that the process has a copy of its own of, and
// lists their runs. It must not be writing. A page that it has given back is
// the file's again, so is no change.
func (p Mapping) CopyChanges(to *os.File) ([]sparse.Extent, error) {
	runs, err := p.changes()
	if err != nil {
		return nil, fmt.Errorf("list changed pages: %w", err)
	}
	var copying errgroup.Group
	for first := range copiers {
		copying.Go(func() (err error) {
			for i := first; i < len(runs) && err == nil; i += copiers {
				err = sparse.Copy(to.WriteAt, p, runs[i])
			}
			return err
		})
	}
	if err := copying.Wait(); err != nil {
		return nil, fmt.Errorf("copy changed pages: %w", explain(err))
	}
	return runs, nil
}

func (p Mapping) changes() (runs []sparse.Extent, err error) {
	pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", p.pid))
	if err != nil {
		return nil, err
	}
	defer pagemap.Close()
	buffer := make([]byte, entriesPerRead*entryBytes)
	for offset := int64(0); offset < p.bytes; {
		entries := buffer[:min(entriesPerRead, (p.bytes-offset)/sparse.PageBytes)*entryBytes]
		if _, err := pagemap.ReadAt(entries, (int64(p.address)+offset)/sparse.PageBytes*entryBytes); err != nil {
			return nil, err
		}
		for ; len(entries) > 0; entries, offset = entries[entryBytes:], offset+sparse.PageBytes {
			entry := binary.NativeEndian.Uint64(entries)
			if entry&(inRAM|inSwap) == 0 || entry&ofFile != 0 {
				continue
			}
			if len(runs) == 0 || runs[len(runs)-1].End != offset {
				runs = append(runs, sparse.Extent{Start: offset})
			}
			runs[len(runs)-1].End = offset + sparse.PageBytes
		}
	}
	return runs, nil
}

// ReadAt implements io.ReaderAt.
func (p Mapping) ReadAt(data []byte, offset int64) (int, error) {
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	n, err := unix.ProcessVMReadv(p.pid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: p.address + uintptr(offset), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		err = io.ErrUnexpectedEOF
	}
	return max(n, 0), err
}

func explain(err error) error {
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("%w; the shim must be allowed to trace its own children, with kernel.yama.ptrace_scope at most 1, or CAP_SYS_PTRACE", err)
	}
	return err
}
