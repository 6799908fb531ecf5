// Package worktree is what both ends of a push or a pull share.
//
// A push is a tar archive of files. `rig push` first reads the rig's Listing, and
// leaves out what is unchanged. It adds each repository's new objects under
// PackFolder, and a Listing of its changes as PlanName. A pull is a git bundle.
package worktree

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/rigs/rigs/shim/rig"
)

// Version is that of a Listing.
const Version = 1

// The limits of one push or pull.
const (
	MaxFiles = 500_000
	MaxBytes = 8 << 30
	// MaxListingBytes bounds an encoded Listing.
	MaxListingBytes = 192 << 20
)

// The errors for a push or a pull past its limits.
var (
	ErrTooManyFiles = rig.Errorf(rig.TooLarge, "a worktree holds at most %d files and folders", MaxFiles)
	ErrTooManyBytes = rig.Errorf(rig.TooLarge, "a push or a pull moves at most %d GiB", MaxBytes>>30)
)

// The entries of an archive that are not files of the tree. Git lists no file
// under such names.
const (
	Envelope = ".git/rigs/"
	PlanName = Envelope + "plan"
)

// PackFolder gives where an archive holds the objects of the repository at path.
func PackFolder(path string) string { return Envelope + "packs/" + path + "/.git" }

// The refs of a pull, beside the branches and tags.
const (
	Head = "HEAD"
	// IndexRef and WorktreeRef are commits on top of Head that hold what is staged,
	// and all that is not ignored. With no such work they are Head.
	IndexRef    = "refs/index"
	WorktreeRef = "refs/worktree"
)

// Operation is what a Job does.
type Operation string

// The operations.
const (
	List Operation = "list_worktree"
	Push Operation = "push"
	Pull Operation = "pull"
)

// Job is a request to a rig. A Push reads a stream, and the others write one.
type Job struct {
	Operation Operation
	// Force lets a Push replace what was changed in the rig.
	Force bool
	// Repository is the folder of the worktree that a Pull is from.
	Repository string
	// Have names commits that a Pull leaves out.
	Have []string
	// LFS names Git LFS objects that a Pull sends, as a tar archive in place of a bundle.
	LFS []string
}

// Access says whether someone else's control bars the job.
func (j Job) Access() rig.Access {
	if j.Operation == Push {
		return rig.Mutate
	}
	return rig.Observe
}

// Landed counts the files that a Push changed.
type Landed struct{ Written, Deleted int }

// Listing is what earlier pushes brought. As a plan, its Stamps and each Index
// hold only changes, and a zero value is a deletion.
type Listing struct {
	Version int
	// Revision counts the pushes.
	Revision int64
	// Stamps tell the sender whether a file has changed on its side.
	Stamps map[string]uint64
	// Repositories are by folder, and the top one is ".".
	Repositories map[string]Repository
}

// Repository is the state of a git repository, less its objects.
type Repository struct {
	ObjectFormat string
	// Refs includes Head. A symbolic one is SymbolicPrefix and a name.
	Refs Table
	// Index holds a line "tag mode object stage" for each stage of a path.
	Index Table
	// Config holds a line for each value of a key.
	Config Table
	// Shallow is the content of git's file of that name.
	Shallow string
}

// Table maps names to values that are not empty.
type Table map[string]string

// Changes gives what turns t into next. An empty value is a deletion.
func (t Table) Changes(next Table) Table {
	if len(t) == 0 {
		return next
	}
	changes := Table{}
	for name, value := range next {
		if t[name] != value {
			changes[name] = value
		}
	}
	for name := range t {
		if next[name] == "" {
			changes[name] = ""
		}
	}
	return changes
}

// With gives t after changes.
func (t Table) With(changes Table) Table {
	next := make(Table, max(len(t), len(changes)))
	maps.Copy(next, t)
	maps.Copy(next, changes)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	return next
}

// Names lists the names in order.
func (t Table) Names() []string { return slices.Sorted(maps.Keys(t)) }

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsObjectID reports whether text is the whole id of a git object.
func IsObjectID(text string) bool { return objectID.MatchString(text) }

// Decode reads CBOR that holds a whole tree's paths, which need not be UTF-8.
func Decode(data []byte, into any) error {
	mode, err := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxMapPairs: 2 * MaxFiles}.DecMode()
	if err != nil {
		return err
	}
	return mode.Unmarshal(data, into)
}

// DecodeListing refuses another version's.
func DecodeListing(data []byte) (listing Listing, err error) {
	if err := Decode(data, &listing); err != nil {
		return listing, fmt.Errorf("decode listing: %w", err)
	}
	if listing.Version != Version {
		return listing, fmt.Errorf("the listing has version %d, not %d; use the same release of rig on both ends", listing.Version, Version)
	}
	return listing, nil
}
