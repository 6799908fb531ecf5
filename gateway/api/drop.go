package api

import (
	"context"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/rigs"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	// maxDropBodyBytes leaves room for the parts' headers.
	maxDropBodyBytes   = rig.MaxDropBytes + 1<<20
	maxFileNameBytes   = 4096
	maxCoordinateBytes = 32
	// dropChunkBytes fits one of the guest's packets.
	dropChunkBytes = 60 << 10
	fileTimeout    = 15 * time.Minute
	// stallTimeout is how long a failed drop waits for a read that is under way.
	stallTimeout = time.Second
)

var errDropTooLarge = rig.Errorf(rig.TooLarge, "a drop takes at most %d MiB", rig.MaxDropBytes>>20)

func (s *Server) dropFiles(c *fiber.Ctx, caller auth.Caller) error {
	key, err := idempotencyKey(c)
	if err := errors.Join(err, decodeLinkQuery(c, &struct{}{}), checkEncoding(c)); err != nil {
		return err
	}
	mediaType, parameters, _ := mime.ParseMediaType(c.Get(fiber.HeaderContentType))
	stream, conn := c.Context().RequestBodyStream(), c.Context().Conn()
	if mediaType != fiber.MIMEMultipartForm || parameters["boundary"] == "" || stream == nil {
		return rig.FieldError("body", "must be %s, with a part named file for each file", fiber.MIMEMultipartForm)
	}
	if c.Request().Header.ContentLength() > maxDropBodyBytes {
		return errDropTooLarge
	}
	// A connection that has closed fails the read that follows.
	_ = conn.SetReadDeadline(time.Now().Add(fileTimeout))
	body := &io.LimitedReader{R: stream, N: maxDropBodyBytes}
	// The shim compares the files, since a form's boundary differs from try to try.
	attempt := s.Auth.Attempt(caller.Actor(), c.Route().Path, key, nil)
	dropped, err := s.Rigs.Drop(s.work, caller, c.Params("id"), attempt, func(ctx context.Context, to rigs.Dropping) error {
		defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now().Add(stallTimeout)) })()
		// Without the blank line, a form cut short within a part's headers would pass for whole.
		err := feedDrop(multipart.NewReader(io.MultiReader(body, strings.NewReader("\r\n\r\n")), parameters["boundary"]), to)
		if err != nil && body.N == 0 {
			return errDropTooLarge
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.JSON(dropped)
}

func feedDrop(form *multipart.Reader, to rigs.Dropping) error {
	point, chunk := url.Values{}, make([]byte, dropChunkBytes)
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a body cut short.
			return feedPoint(point, to)
		} else if err != nil {
			return errBrokenForm
		}
		switch name := strings.ToLower(part.FormName()); {
		case name == "file":
			err = feedFile(part, to, chunk)
		case name != "x" && name != "y" || point.Has(name):
			err = rig.FieldError("body", "has an unexpected part %.64q; the parts are file, and x and y once each", name)
		default:
			value, _ := io.ReadAll(io.LimitReader(part, maxCoordinateBytes)) // The next part reports a failure.
			point.Set(name, strings.TrimSpace(string(value)))
		}
		if err != nil {
			return err
		}
	}
}

var errBrokenForm = rig.FieldError("body", "is not a whole multipart form")

func feedFile(part *multipart.Part, to rigs.Dropping, chunk []byte) error {
	if len(part.FileName()) > maxFileNameBytes {
		return rig.FieldError("file", "must have a name of at most %d bytes", maxFileNameBytes)
	}
	if err := to.Begin(link.DropPart{Name: part.FileName()}); err != nil {
		return err
	}
	for {
		// A part is read 4 KiB at a time, which would make as many frames.
		n, readErr := 0, error(nil)
		for read := 0; n < len(chunk) && readErr == nil; n += read {
			read, readErr = part.Read(chunk[n:])
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return errBrokenForm
		}
		if _, err := to.Write(chunk[:n]); err != nil || readErr != nil {
			return err
		}
	}
}

func feedPoint(given url.Values, to rigs.Dropping) error {
	if len(given) == 0 {
		return nil
	}
	var at struct {
		X float64 `json:"x" required:"true" min:"0" max:"65536"`
		Y float64 `json:"y" required:"true" min:"0" max:"65536"`
	}
	if err := decodeValues(given, &at); err != nil {
		return err
	}
	return to.Begin(link.DropPart{At: new(rig.Point(at))})
}
