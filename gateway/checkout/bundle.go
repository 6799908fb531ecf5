package checkout

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/worktree"
)

// The limits of what a pull takes in, beside worktree.MaxBytes.
const (
	maxRefs        = 100_000
	maxRefBytes    = 1024
	maxObjects     = 5_000_000
	maxObjectBytes = 512 << 20
	// checkTimeout stops a small pack that unpacks to no end.
	checkTimeout    = 15 * time.Minute
	packHeaderBytes = 12
)

var errSlowCheck = fmt.Errorf("the rig's objects took more than %v to check", checkTimeout)

// readHeader gives a bundle's refs, by their names under a rig's own prefix.
func readHeader(bundle *bufio.Reader) (worktree.Table, error) {
	refs := worktree.Table{}
	for n := range maxRefs {
		raw, err := bundle.ReadSlice('\n')
		if err != nil {
			return nil, fmt.Errorf("read the rig's refs: %w", err)
		}
		line := string(raw[:len(raw)-1])
		id, name, _ := strings.Cut(line, " ")
		switch {
		case n == 0 && line != "# v3 git bundle":
			return nil, errors.New("the rig sent no git bundle")
		case line == "":
			return refs, nil
		case n == 0 || line[0] == '@' || line[0] == '-':
			// Checking the objects covers their format and what they build on.
		case !worktree.IsObjectID(id) || !pulledRef(name):
			return nil, fmt.Errorf("the rig sent the bad ref %.200q", line)
		default:
			refs[strings.TrimPrefix(name, "refs/")] = id
		}
	}
	return nil, fmt.Errorf("a pull takes at most %d refs", maxRefs)
}

// pulledRef keeps a name within its prefix. Git checks the rest of its spelling.
func pulledRef(name string) bool {
	if name == worktree.Head || name == worktree.IndexRef || name == worktree.WorktreeRef {
		return true
	}
	return (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")) &&
		len(name) <= maxRefBytes && !strings.Contains(name, "..") && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}

// receive checks a bundle's objects apart from the repository's, and only then adds them.
func receive(ctx context.Context, git worktree.Git, bundle *bufio.Reader, refs worktree.Table) error {
	header, err := bundle.Peek(packHeaderBytes)
	if err != nil {
		return fmt.Errorf("read the rig's objects: %w", err)
	}
	count := binary.BigEndian.Uint32(header[8:])
	if count > maxObjects {
		return fmt.Errorf("a pull takes at most %d objects", maxObjects)
	}
	objects, err := git.Path(ctx, "objects")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, errSlowCheck)
	defer cancel()
	return withScratch(objects, func(scratch string) error {
		apart, err := git.Quarantined(scratch, objects)
		if err != nil {
			return err
		}
		if err := check(ctx, apart, bundle, refs); err != nil {
			return fmt.Errorf("check the rig's objects: %w", err)
		}
		if count == 0 {
			return nil
		}
		return worktree.MovePacks(filepath.Join(scratch, "pack"), filepath.Join(objects, "pack"))
	})
}

func check(ctx context.Context, apart worktree.Git, pack io.Reader, refs worktree.Table) error {
	bounded := apart.With("GIT_ALLOC_LIMIT=" + strconv.Itoa(maxObjectBytes))
	if err := bounded.Pipe(ctx, pack, nil, "index-pack", "--stdin", "--strict", "--max-input-size="+strconv.Itoa(worktree.MaxBytes)); err != nil {
		return err
	}
	ids, err := apart.Feed(ctx, strings.Join(append(worktree.Tips(refs), ""), "\n"), "rev-list", "--objects", "--no-object-names", "--missing=error", "--stdin", "--not", "--all")
	if err != nil || ids == "" {
		return err
	}
	sizes, err := apart.Feed(ctx, ids+"\n", "cat-file", "--buffer", "--batch-check=%(objectsize)")
	var total int64
	for text := range strings.FieldsSeq(sizes) {
		size, err := strconv.ParseInt(text, 10, 64)
		switch total += size; {
		case err != nil:
			return fmt.Errorf("an object is missing: %.100s", text)
		case size > maxObjectBytes:
			return fmt.Errorf("a pull takes files of at most %d MiB", maxObjectBytes>>20)
		case total > worktree.MaxBytes:
			return worktree.ErrTooManyBytes
		}
	}
	return err
}
