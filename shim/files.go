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
	"github.com/rigs/rigs/shim/surface"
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

var errSlowTransfer = rig.Errorf(rig.ActionFailed, "the transfer took more than %v", transferTimeout)

func errFileTooLarge(name string) error {
	return rig.Errorf(rig.TooLarge, "%s is larger than %d MiB, the most that moves into or out of a rig", name, rig.MaxCopyBytes>>20)
}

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
	return transfer(ctx, s, request.Ref, request.Actor, rig.Observe, func(ctx context.Context, m *machine.Machine, f folders) (link.File, error) {
		name, err := f.confine(ctx, m.Guest, request.Path)
		if err != nil {
			return link.File{}, err
		}
		file, err := m.Guest.ReadFile(ctx, guest.ReadRequest{Path: name, Limit: rig.MaxCopyBytes}, detached{ctx, stream})
		if rig.HasCode(err, rig.TooLarge) {
			err = errFileTooLarge(name)
		}
		return link.File(file), err
	})
}

func (s *Shim) listDownloads(ctx context.Context, request link.DownloadsRequest, _ *wire.Stream) (rig.DownloadsData, error) {
	return transfer(ctx, s, request.Ref, request.Actor, rig.Observe, func(ctx context.Context, m *machine.Machine, _ folders) (rig.DownloadsData, error) {
		driver, ok := m.Driver.(surface.Downloader)
		if !ok {
			return rig.DownloadsData{}, rig.FieldError("p", "is required, since only a browser lists its downloads")
		}
		return driver.Downloads(ctx)
	})
}

// transfer is cross for a move of files, which not every kind of rig has.
func transfer[T any](ctx context.Context, s *Shim, ref link.Ref, actor link.Actor, access rig.Access,
	move func(context.Context, *machine.Machine, folders) (T, error),
) (result T, err error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return result, err
	}
	f, ok := foldersByKind[in.request.Model.Kind]
	if !ok {
		return result, rig.Errorf(rig.Unsupported, "a %s rig neither takes nor gives files", in.request.Model.Kind)
	}
	return cross(ctx, s, ref, actor, access, func(ctx context.Context, m *machine.Machine) (T, error) { return move(ctx, m, f) })
}

// cross runs a move into or out of a rig, within the fence and transferTimeout.
func cross[T any](ctx context.Context, s *Shim, ref link.Ref, actor link.Actor, access rig.Access,
	move func(context.Context, *machine.Machine) (T, error),
) (result T, err error) {
	in, err := s.rigs.find(ref)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, transferTimeout, errSlowTransfer)
	defer cancel()
	ctx, leave := in.room.Enter(ctx)
	defer leave()
	err = in.useAs(ctx, actor, access, func(ctx context.Context, m *machine.Machine) (err error) {
		result, err = move(ctx, m)
		return err
	})
	return result, err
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
