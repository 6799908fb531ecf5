package api

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/worktree"
)

var errBrokenArchive = rig.FieldError("body", "did not arrive whole")

func (s *Server) pushWorktree(c *fiber.Ctx, caller auth.Caller) error {
	var query schema.PushQuery
	if err := errors.Join(decodeQuery(c, &query, "code_host"), checkEncoding(c)); err != nil {
		return err
	}
	stream, conn := c.Context().RequestBodyStream(), c.Context().Conn()
	if stream == nil {
		return rig.FieldError("body", "must be a tar archive")
	}
	if c.Request().Header.ContentLength() > worktree.MaxBytes {
		return worktree.ErrTooManyBytes
	}
	// A connection that has closed fails the read that follows.
	_ = conn.SetReadDeadline(time.Now().Add(fileTimeout))
	pushed, err := s.Rigs.Push(s.work, caller, c.Params("id"), query, func(ctx context.Context) (io.Reader, func() bool) {
		return archiveBody{stream}, context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now().Add(stallTimeout)) })
	})
	if err != nil {
		return err
	}
	return c.JSON(pushed)
}

// archiveBody blames the caller for a read that fails.
type archiveBody struct{ stream io.Reader }

func (b archiveBody) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errBrokenArchive
	}
	return n, err
}

func (s *Server) listWorktree(c *fiber.Ctx, caller auth.Caller) error {
	id := c.Params("id")
	return serveDownload(c, "listing.cbor", func(w io.Writer) error { return s.Rigs.ListWorktree(s.work, caller, id, w) })
}

func (s *Server) pullWorktree(c *fiber.Ctx, caller auth.Caller) error {
	var query schema.PullQuery
	if err := decodeQuery(c, &query, "have"); err != nil {
		return err
	}
	id := c.Params("id")
	return serveDownload(c, "worktree.bundle", func(w io.Writer) error { return s.Rigs.Pull(s.work, caller, id, query, w) })
}

func (s *Server) pullLFS(c *fiber.Ctx, caller auth.Caller) error {
	var query schema.LFSQuery
	if err := decodeQuery(c, &query, "object"); err != nil {
		return err
	}
	id := c.Params("id")
	return serveDownload(c, "lfs.tar", func(w io.Writer) error { return s.Rigs.PullLFS(s.work, caller, id, query, w) })
}
