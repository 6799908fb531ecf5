package sift

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

// maxLeftBytes bounds the names of the files that are left out.
const maxLeftBytes = 8 << 20

var errManySecrets = rig.Errorf(rig.TooLarge, "the names of the archive's secret files pass %d MiB; leave those files out of it", maxLeftBytes>>20)

// credentials finds those that git's settings can hold.
var credentials = regexp.MustCompile(`(?i)https?://\S*[@?]|://[^/\s]*:[^/\s]*@|extraheader|\[credential|(pass|password|token|secret|key)\s*=`)

// Archive copies a tar archive less its secrets, and names those. An archive does
// not say what is tracked, so every file is held to the rules for untracked ones.
func Archive(to io.Writer, from io.Reader) (left []string, err error) {
	in, out := bufio.NewReaderSize(from, StartBytes), bufio.NewWriterSize(to, StartBytes)
	s := sieve{from: worktree.NewArchive(in), to: tar.NewWriter(out), chunk: make([]byte, StartBytes), left: worktree.Table{}}
	for err == nil {
		err = s.next()
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := worktree.ReadPadding(in); err != nil {
		return nil, err
	}
	return s.left.Names(), errors.Join(s.to.Close(), out.Flush())
}

type sieve struct {
	from      *worktree.Archive
	to        *tar.Writer
	chunk     []byte
	left      worktree.Table
	leftBytes int
}

func (s *sieve) next() error {
	header, err := s.from.Next()
	if err != nil || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	kept := &tar.Header{Format: tar.FormatGNU, Typeflag: header.Typeflag, Name: path.Clean(header.Name), Linkname: header.Linkname, Mode: header.Mode}
	if kept.Typeflag == tar.TypeReg || kept.Typeflag == tar.TypeGNUSparse {
		kept.Typeflag, kept.Size = tar.TypeReg, header.Size
	}
	start := s.chunk[:min(kept.Size, StartBytes)]
	if _, err := io.ReadFull(s.from, start); err != nil {
		return err
	}
	if s.isSecret(kept, start) {
		return s.leave(kept.Name)
	}
	if err := s.to.WriteHeader(kept); err != nil || kept.Size == 0 {
		return err
	}
	if _, err = s.to.Write(start); err == nil {
		_, err = io.CopyBuffer(s.to, s.from, s.chunk)
	}
	return err
}

func (s *sieve) leave(name string) error {
	if s.leftBytes += len(name); s.leftBytes > maxLeftBytes {
		return errManySecrets
	}
	s.left[strings.Clone(name)] = "secret" // It may be part of a header of a megabyte.
	return nil
}

func (s *sieve) isSecret(header *tar.Header, start []byte) bool {
	name := header.Name
	switch {
	case header.Typeflag == tar.TypeDir:
		return false
	case header.Typeflag == tar.TypeLink && s.left[path.Clean(header.Linkname)] != "":
		return true
	case strings.Contains("/"+name, "/.git/"):
		// A branch may have any name.
		return strings.TrimSuffix(path.Base(name), ".worktree") == "config" && credentials.Match(start)
	}
	return SecretName(name) || SecretContent(start)
}
