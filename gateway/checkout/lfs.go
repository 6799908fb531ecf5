package checkout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/worktree"
)

const (
	// maxPointerBytes is Git LFS's own limit.
	maxPointerBytes = 1024
	blobsPerRead    = 4096
	// lfsPerRequest is the limit of schema.LFSQuery.
	lfsPerRequest = 100
	lfsTimeout    = 15 * time.Minute
)

var (
	pointerText = regexp.MustCompile(`^version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*$`)
	errSlowLFS  = fmt.Errorf("they took more than %v", lfsTimeout)
)

// lfsPull brings the content that Git LFS pointers name, from a rig that may be hostile.
type lfsPull struct {
	// download gives a tar archive of some objects, each named by its id.
	download func(ctx context.Context, ids []string) (io.ReadCloser, error)
	store    worktree.LFSStore
	// lacking gives the size of each object that has not arrived.
	lacking  map[string]int64
	brought  int
	received int64
}

// run covers the history of tips that only pulls have brought, so it also finishes
// what an earlier pull could not.
func (l *lfsPull) run(ctx context.Context, git worktree.Git, tips []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lfsTimeout, errSlowLFS)
	defer cancel()
	blobs, err := smallBlobs(ctx, git, tips)
	if err != nil {
		return err
	}
	if l.lacking, err = readPointers(ctx, git, blobs); err != nil || len(l.lacking) == 0 {
		return err
	}
	if l.store, err = git.LFSStore(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(l.lacking, func(id string, size int64) bool {
		info, err := os.Stat(l.store.Path(id))
		return size == 0 || err == nil && info.Size() == size
	})
	for ids := range slices.Chunk(l.missing(), lfsPerRequest) {
		if err := l.bring(ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

func (l *lfsPull) missing() []string { return slices.Sorted(maps.Keys(l.lacking)) }

// smallBlobs gives those that could be pointers.
func smallBlobs(ctx context.Context, git worktree.Git, tips []string) (blobs []string, err error) {
	ids, err := git.Feed(ctx, strings.Join(append(tips, ""), "\n"), "rev-list", "--objects", "--no-object-names", "--missing=allow-any",
		"--filter=blob:limit="+strconv.Itoa(maxPointerBytes), "--stdin", "--not", "--exclude="+pulledRefs+"*", "--all")
	if err != nil || ids == "" {
		return nil, err
	}
	objects, err := git.Feed(ctx, ids+"\n", "cat-file", "--buffer", "--batch-check=%(objecttype) %(objectsize) %(objectname)")
	for line := range strings.Lines(objects) {
		// The filter lets a blob of any size through if a tag names it.
		if facts := strings.Fields(line); facts[0] == "blob" {
			if size, err := strconv.Atoi(facts[1]); err == nil && size < maxPointerBytes {
				blobs = append(blobs, facts[2])
			}
		}
	}
	return blobs, err
}

// readPointers gives the size of each object that the blobs point to.
func readPointers(ctx context.Context, git worktree.Git, blobs []string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for some := range slices.Chunk(blobs, blobsPerRead) {
		var output strings.Builder
		if err := git.Pipe(ctx, strings.NewReader(strings.Join(some, "\n")+"\n"), &output, "cat-file", "--buffer", "--batch=%(objectsize)"); err != nil {
			return nil, err
		}
		for rest := output.String(); rest != ""; {
			header, body, _ := strings.Cut(rest, "\n")
			length, err := strconv.Atoi(header)
			if err != nil {
				return nil, fmt.Errorf("an object is missing: %.100s", header)
			}
			if match := pointerText.FindStringSubmatch(body[:length]); match != nil {
				sizes[strings.Clone(match[1])], _ = strconv.ParseInt(match[2], 10, 64) // Eighteen digits fit.
			}
			rest = body[length+1:]
		}
	}
	return sizes, nil
}

// bring asks for those of ids that fit within the limit of a pull.
func (l *lfsPull) bring(ctx context.Context, ids []string) error {
	asked, room := map[string]bool{}, worktree.MaxBytes-l.received
	for _, id := range ids {
		if l.lacking[id] <= room {
			asked[id], room = true, room-l.lacking[id]
		}
	}
	if len(asked) == 0 {
		return nil
	}
	body, err := l.download(ctx, slices.Sorted(maps.Keys(asked)))
	if err != nil {
		return err
	}
	defer body.Close()
	if err := os.MkdirAll(string(l.store), 0o777); err != nil {
		return err
	}
	return withScratch(string(l.store), func(scratch string) error {
		for archive := worktree.NewArchive(body); ; {
			header, err := archive.Next()
			switch {
			case errors.Is(err, io.EOF):
				// The rig's last word may still be on its way.
				_, err = io.Copy(io.Discard, io.LimitReader(body, chunkBytes))
				return err
			case err != nil:
				return err
			case !asked[header.Name]:
				return fmt.Errorf("the rig sent %.100q, which was not asked for", header.Name)
			}
			delete(asked, header.Name)
			if l.received += header.Size; l.received > worktree.MaxBytes {
				return worktree.ErrTooManyBytes
			}
			if header.Size != l.lacking[header.Name] {
				continue
			}
			if err := l.keep(header.Name, filepath.Join(scratch, "object"), archive); err != nil {
				return err
			}
		}
	})
}

// keep stores content only if id is its SHA-256.
func (l *lfsPull) keep(id, temporary string, content io.Reader) error {
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Close()); err != nil || hex.EncodeToString(hash.Sum(nil)) != id {
		return err
	}
	target := l.store.Path(id)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	delete(l.lacking, id)
	l.brought++
	return os.Rename(temporary, target)
}
