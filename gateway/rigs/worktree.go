package rigs

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/grant"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/sift"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
	"github.com/rigs/rigs/shim/worktree"
)

var errOutsideWorktree = rig.FieldError("repository", "must be a folder within the worktree")

// synced is the audit row of a push or a pull.
type synced struct {
	Force      bool   `json:"force"`
	Repository string `json:"repository" log:"plain"`
	Written    int    `json:"written"`
	Deleted    int    `json:"deleted"`
	Bytes      int64  `json:"bytes"`
}

// metered counts the bytes of a push or a pull, and holds them to the limit.
type metered struct {
	to    io.Writer
	facts *synced
}

func (m metered) Write(data []byte) (int, error) {
	if m.facts.Bytes += int64(len(data)); m.facts.Bytes > worktree.MaxBytes {
		return 0, worktree.ErrTooManyBytes
	}
	return m.to.Write(data)
}

func (s *Service) onWorktree(ctx context.Context, caller auth.Caller, id string, job worktree.Job, facts *synced, do func(*wire.Session, link.WorktreeRequest) error) error {
	row, err := s.recall(ctx, caller, id)
	if err != nil {
		return err
	}
	if kind := row.Model().Kind; kind != rig.Terminal {
		return rig.Errorf(rig.Unsupported, "a %s rig has no worktree; use a terminal", kind)
	}
	if job.Access() == rig.Mutate {
		const unaskable = "its content cannot be shown for one; ask a person to do it, or use write_file"
		if caller, err = s.Permit(ctx, caller, row, Call{Action: string(job.Operation), Classes: rig.ControlClasses, Args: facts, Unaskable: unaskable}); err != nil {
			return err
		}
	}
	return s.transfer(ctx, caller, id, string(job.Operation), job.Access(), facts, func(to reach) error {
		return do(to.session, link.WorktreeRequest{Ref: to.ref, Actor: to.actor, Job: job})
	})
}

// Push lands the tar archive that open gives, or nothing if either end fails. The
// context that open gets ends if the rig refuses the push.
func (s *Service) Push(ctx context.Context, caller auth.Caller, id string, query schema.PushQuery, open func(context.Context) (archive io.Reader, done func() bool)) (schema.Pushed, error) {
	var secrets []string
	facts := &synced{Force: query.Force}
	job := worktree.Job{Operation: worktree.Push, Force: query.Force}
	err := s.onWorktree(ctx, caller, id, job, facts, func(session *wire.Session, request link.WorktreeRequest) error {
		landed, err := upload(ctx, session, link.Worktree, request, func(ctx context.Context, call *wire.Call[worktree.Landed]) (err error) {
			archive, done := open(ctx)
			defer done()
			if query.Unfiltered {
				_, err = io.CopyBuffer(metered{call, facts}, archive, make([]byte, wire.MaxDataBytes))
			} else {
				secrets, err = sift.Archive(metered{call, facts}, archive)
			}
			return err
		})
		facts.Written, facts.Deleted = landed.Written, landed.Deleted
		return err
	})
	if err != nil {
		return schema.Pushed{}, err
	}
	pushed := schema.Pushed{Path: guest.Worktree, Written: facts.Written, Deleted: facts.Deleted, Bytes: facts.Bytes, Secrets: secrets}
	if len(secrets) > 0 {
		pushed.Notes = append(pushed.Notes, "The files in secrets were left out; pass unfiltered=true to send them.")
	}
	for _, entry := range query.CodeHosts {
		// The files have landed, so a failure is a note.
		if added, err := s.allowCodeHost(ctx, caller, id, entry); err != nil {
			pushed.Notes = append(pushed.Notes, fmt.Sprintf("The code host is not allowed: %v.", err))
		} else if added {
			pushed.Allowed = append(pushed.Allowed, entry)
		}
	}
	return pushed, nil
}

func (s *Service) allowCodeHost(ctx context.Context, caller auth.Caller, id, entry string) (added bool, err error) {
	row, err := s.Get(ctx, caller, id)
	if err != nil {
		return false, err
	}
	current, err := s.store.Egress(ctx, row.Ref())
	if err != nil || grant.Holds(current, entry) {
		return false, err
	}
	return true, s.extendEgress(ctx, caller, row, schema.Egress{Allow: []string{entry}})
}

// ListWorktree writes the worktree.Listing of what was pushed to a rig.
func (s *Service) ListWorktree(ctx context.Context, caller auth.Caller, id string, w io.Writer) error {
	return s.readWorktree(ctx, caller, id, worktree.Job{Operation: worktree.List}, w)
}

// Pull writes a git bundle of a rig's commits and uncommitted work.
func (s *Service) Pull(ctx context.Context, caller auth.Caller, id string, query schema.PullQuery, w io.Writer) error {
	if !filepath.IsLocal(query.Repository) {
		return errOutsideWorktree
	}
	if slices.ContainsFunc(query.Have, func(id string) bool { return !worktree.IsObjectID(id) }) {
		return rig.FieldError("have", "must be the whole id of a commit, in lower case")
	}
	return s.readWorktree(ctx, caller, id, worktree.Job{Operation: worktree.Pull, Repository: query.Repository, Have: query.Have}, w)
}

// PullLFS writes a tar archive of those of some Git LFS objects that a rig has.
func (s *Service) PullLFS(ctx context.Context, caller auth.Caller, id string, query schema.LFSQuery, w io.Writer) error {
	if _, err := s.recall(ctx, caller, id); err != nil {
		return err
	}
	if !filepath.IsLocal(query.Repository) {
		return errOutsideWorktree
	}
	if len(query.Objects) == 0 || slices.ContainsFunc(query.Objects, func(id string) bool { return !worktree.IsLFSID(id) }) {
		return rig.FieldError("object", "must be the SHA-256 of a Git LFS object, in lower case")
	}
	return s.readWorktree(ctx, caller, id, worktree.Job{Operation: worktree.Pull, Repository: query.Repository, LFS: query.Objects}, w)
}

func (s *Service) readWorktree(ctx context.Context, caller auth.Caller, id string, job worktree.Job, w io.Writer) error {
	facts := &synced{Repository: job.Repository}
	return s.onWorktree(ctx, caller, id, job, facts, func(session *wire.Session, request link.WorktreeRequest) error {
		_, err := link.Worktree.Receive(ctx, session, request, func(_ wire.Channel, data []byte) error {
			_, err := metered{w, facts}.Write(data)
			return err
		})
		return err
	})
}
