package shim

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
	"github.com/rigs/rigs/shim/wire"
)

const (
	// transferTimeout stops a guest that trickles a file from holding a call for ever.
	transferTimeout = 15 * time.Minute
	resolveTimeout  = 30 * time.Second
	// maxNameBytes leaves room for a number within the file system's 255.
	maxNameBytes      = 240
	maxExtensionBytes = 16
)

var (
	errSlowTransfer = rig.Errorf(rig.ActionFailed, "the file took more than %v", transferTimeout)
	errFileTooLarge = rig.Errorf(rig.TooLarge, "the file is larger than %d MiB, the most that moves between rigs", rig.MaxCopyBytes>>20)
)

// folders says where a kind of rig takes files, and gives them from.
type folders struct {
	drops string
	// readable is nil if any file may be read.
	readable []string
}

var foldersByKind = map[rig.Kind]folders{
	rig.Terminal: {drops: guest.Home + "/drops"},
	rig.Desktop:  {drops: guest.Home + "/Drops"},
	rig.Browser:  {drops: engine.DropDir, readable: []string{engine.DownloadDir, engine.DropDir}},
}

func (s *Shim) readFile(ctx context.Context, request link.ReadFileRequest, stream *wire.Stream) (link.File, error) {
	return s.transfer(ctx, request.Ref, request.Actor, rig.Observe, func(ctx context.Context, g *guest.Client, f folders) (guest.File, error) {
		name, err := f.confine(ctx, g, request.Path)
		if err != nil {
			return guest.File{}, err
		}
		file, err := g.ReadFile(ctx, guest.ReadRequest{Path: name, Limit: rig.MaxCopyBytes}, detached{ctx, stream})
		if rig.HasCode(err, rig.TooLarge) {
			err = errFileTooLarge
		}
		return file, err
	})
}

func (s *Shim) dropFile(ctx context.Context, request link.DropFileRequest, stream *wire.Stream) (link.File, error) {
	return s.transfer(ctx, request.Ref, request.Actor, rig.Mutate, func(ctx context.Context, g *guest.Client, f folders) (guest.File, error) {
		return g.CreateFile(ctx, path.Join(f.drops, safeName(request.Name)), &capped{stream, rig.MaxCopyBytes})
	})
}

func (s *Shim) transfer(ctx context.Context, ref link.Ref, actor link.Actor, access rig.Access,
	move func(context.Context, *guest.Client, folders) (guest.File, error),
) (link.File, error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return link.File{}, err
	}
	f, ok := foldersByKind[in.request.Model.Kind]
	if !ok {
		return link.File{}, rig.Errorf(rig.Unsupported, "a %s rig neither takes nor gives files", in.request.Model.Kind)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, transferTimeout, errSlowTransfer)
	defer cancel()
	var file guest.File
	err = in.useAs(ctx, actor, access, func(ctx context.Context, m *machine.Machine) (err error) {
		file, err = move(ctx, m.Guest, f)
		return err
	})
	return link.File(file), err
}

// confine gives the real path of a file that may be read. A relative path
// starts in the first readable folder.
func (f folders) confine(ctx context.Context, g *guest.Client, name string) (string, error) {
	if f.readable == nil {
		return name, nil
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = path.Join(guest.Home, rest)
	} else if !path.IsAbs(name) {
		name = path.Join(f.readable[0], name)
	}
	resolved, err := g.Exec(ctx, guest.Command{Argv: []string{"/usr/bin/realpath", "-zm", "--", name}, Timeout: resolveTimeout}, nil)
	if err != nil {
		return "", err
	}
	name = strings.TrimSuffix(string(resolved.Stdout), "\x00")
	if resolved.Code != 0 || !slices.ContainsFunc(f.readable, func(folder string) bool { return strings.HasPrefix(name, folder+"/") }) {
		return "", &rig.Error{Code: rig.Forbidden, Field: "path", Detail: "path must lead to a file in " + strings.Join(f.readable, " or ")}
	}
	return name, nil
}

// safeName gives a base name that is not hidden, not taken for an option, and
// free of characters that do not print.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == unicode.ReplacementChar {
			return '_'
		}
		return r
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.TrimSpace(strings.TrimLeftFunc(name, func(r rune) bool { return r == '.' || r == '-' || unicode.IsSpace(r) }))
	if name == "" {
		return "file"
	}
	if len(name) <= maxNameBytes {
		return name
	}
	extension := path.Ext(name)
	if len(extension) > maxExtensionBytes {
		extension = ""
	}
	return strings.ToValidUTF8(name[:maxNameBytes-len(extension)], "") + extension
}

// capped fails once more than left bytes have come.
type capped struct {
	io.Reader
	left int
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.left -= n; c.left < 0 {
		return 0, errFileTooLarge
	}
	return n, err
}

// detached is a writer that gives up when ctx ends. Its data must not be reused.
type detached struct {
	ctx context.Context
	io.Writer
}

func (d detached) Write(data []byte) (int, error) {
	return len(data), unlessDone(d.ctx, func() error {
		_, err := d.Writer.Write(data)
		return err
	})
}
