package landing

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/worktree"
)

// The parts of git's index format, version 3: a header, the entries in order of
// path and stage, and a checksum.
const (
	indexSignature = "DIRC\x00\x00\x00\x03"
	indexHeader    = len(indexSignature) + 4
	maxNameLength  = 0xfff
	stageShift     = 12
	flagExtended   = 0x4000
	flagSkipped    = 0x4000
)

// writeIndex makes a new repository's index. Git's own commands cannot be told that
// a file matches its entry, so the first status or pull would read every file again.
func (r *repositoryMerge) writeIndex(gitDir string) error {
	data, count := append([]byte(indexSignature), 0, 0, 0, 0), uint32(0)
	for _, name := range r.incoming.Index.Names() {
		for line := range strings.SplitSeq(r.incoming.Index[name], "\n") {
			entry, err := parseEntry(line)
			if err != nil {
				return fmt.Errorf("stage %q: %w", name, err)
			}
			if line[0] == worktree.TagIntent {
				continue
			}
			file := path.Join(r.folder, name)
			if sum := r.files[file]; sum != "" && sum[1:] == string(entry.object) {
				if entry.stat, err = r.stat(r.tree + "/" + file); err != nil {
					return fmt.Errorf("stage %q: %w", name, err)
				}
			}
			data, count = entry.appendTo(data, name), count+1
		}
	}
	binary.BigEndian.PutUint32(data[len(indexSignature):indexHeader], count)
	checksum := sha1.New()
	if r.incoming.ObjectFormat == "sha256" {
		checksum = sha256.New()
	}
	checksum.Write(data)
	return os.WriteFile(gitDir+"/index", checksum.Sum(data), 0o644)
}

// fileStat is what an index keeps of a file's status.
type fileStat struct{ ctime, ctimeNanos, mtime, mtimeNanos, device, inode, user, group, size uint32 }

func statOf(s *unix.Stat_t) fileStat {
	return fileStat{
		uint32(s.Ctim.Sec), uint32(s.Ctim.Nsec), uint32(s.Mtim.Sec), uint32(s.Mtim.Nsec),
		uint32(s.Dev), uint32(s.Ino), s.Uid, s.Gid, uint32(s.Size),
	}
}

func (s *stage) stat(target string) (fileStat, error) {
	if known := s.stats[target]; known != nil {
		return *known, nil
	}
	var stat unix.Stat_t
	err := unix.Lstat(target, &stat)
	return statOf(&stat), err
}

type indexEntry struct {
	mode    uint32
	object  []byte
	stage   uint16
	skipped bool
	// stat is zero unless the file is known to match.
	stat fileStat
}

// parseEntry reads a line of Repository.Index.
func parseEntry(line string) (indexEntry, error) {
	if fields := strings.Fields(line); len(fields) == 4 {
		mode, modeErr := strconv.ParseUint(fields[1], 8, 32)
		object, objectErr := hex.DecodeString(fields[2])
		stage, stageErr := strconv.ParseUint(fields[3], 10, 2)
		if modeErr == nil && objectErr == nil && stageErr == nil {
			return indexEntry{mode: uint32(mode), object: object, stage: uint16(stage), skipped: line[0] == worktree.TagSkipped}, nil
		}
	}
	return indexEntry{}, fmt.Errorf("the entry %.200q is malformed", line)
}

func (e *indexEntry) appendTo(data []byte, name string) []byte {
	start, s := len(data), &e.stat
	for _, field := range [...]uint32{s.ctime, s.ctimeNanos, s.mtime, s.mtimeNanos, s.device, s.inode, e.mode, s.user, s.group, s.size} {
		data = binary.BigEndian.AppendUint32(data, field)
	}
	data = append(data, e.object...)
	flags := e.stage<<stageShift | uint16(min(len(name), maxNameLength))
	if e.skipped {
		data = binary.BigEndian.AppendUint16(data, flags|flagExtended)
		flags = flagSkipped
	}
	data = append(binary.BigEndian.AppendUint16(data, flags), name...)
	// At least one NUL ends the name, and pads the entry to a multiple of eight bytes.
	return append(data, make([]byte, 8-(len(data)-start)%8)...)
}
