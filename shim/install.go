package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rigs/rigs/shim/apps"
	"github.com/rigs/rigs/shim/diskroom"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/wire"
)

// installs is where a host finds apps, and keeps its copies of them.
type installs struct {
	// folders holds a folder for each workspace.
	folders, stages string
	// hostAccess lets iOS rigs install a terminal's apps, which run as this user.
	hostAccess bool
	// slots bounds the copies on disk at once.
	slots chan struct{}
}

const maxInstalls = 4

func newInstalls(options Options) *installs {
	dir := filepath.Join(options.DataDir, "rigs")
	return &installs{
		folders: filepath.Join(dir, "apps"), stages: filepath.Join(dir, "installing"),
		hostAccess: options.IOS.HostAccess, slots: make(chan struct{}, maxInstalls),
	}
}

// sweep deletes the copies that a crash left.
func (i *installs) sweep() error {
	return errors.Join(os.RemoveAll(i.stages), os.MkdirAll(i.stages, 0o700))
}

// run runs an install verb on a private copy of its app.
func (i *installs) run(ctx context.Context, request link.OpenRequest, m *machine.Machine, call surface.Call, given string, stream *wire.Stream) (rig.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, transferTimeout, errSlowTransfer)
	defer cancel()
	select {
	case i.slots <- struct{}{}:
		defer func() { <-i.slots }()
	case <-ctx.Done():
		return rig.Result{}, context.Cause(ctx)
	}
	dir, err := os.MkdirTemp(i.stages, "")
	if err != nil {
		return rig.Result{}, err
	}
	defer os.RemoveAll(dir)
	app := appCopy{
		given: given, folder: apps.Folder(filepath.Join(i.folders, request.Workspace)),
		bundle: request.Model.Kind == rig.IOS, hostAccess: i.hostAccess,
	}
	if call.App = filepath.Join(dir, apkName); app.bundle {
		dir = filepath.Join(dir, "App.app")
		call.App = dir
	}
	source, err := app.make(ctx, dir, stream)
	if err != nil {
		return rig.Result{}, err
	}
	result, err := m.Driver.Act(ctx, call)
	result.Notes = append(result.Notes, fmt.Sprintf("The app came from %s.", source))
	return result, err
}

const apkName = "app.apk"

// appCopy finds one app.
type appCopy struct {
	given  string
	folder apps.Folder
	// bundle is set for an iOS app, which is a folder.
	bundle, hostAccess bool
}

// make copies the app into dir, and says where it was. The terminal comes first,
// so that a fresh build is never passed over for an old one of the same name.
func (a appCopy) make(ctx context.Context, dir string, stream *wire.Stream) (source string, err error) {
	free, err := diskroom.Free(dir)
	if err != nil {
		return "", err
	}
	stage, err := apps.NewStage(dir, max(0, int64(free)-diskFloor)/maxInstalls)
	if err != nil {
		return "", err
	}
	defer stage.Close()
	var sent link.AppSent
	if _, within := a.folder.Name(a.given); !within || !filepath.IsAbs(a.given) {
		if sent, err = a.receive(ctx, stage, stream); err != nil || sent.Found {
			return "the terminal " + sent.Terminal, err
		}
	}
	if a.bundle {
		err = a.folder.CopyFolder(ctx, a.given, stage)
	} else {
		err = a.folder.CopyFile(a.given, stage, apkName)
	}
	if refusal, ok := errors.AsType[*rig.Error](err); ok && sent.Terminal != "" && refusal.Code != rig.TooLarge {
		err = &rig.Error{Code: refusal.Code, Field: "path", Detail: fmt.Sprintf("%s; the terminal %s has nothing at that path", refusal.Detail, sent.Terminal)}
	}
	return string(a.folder), err
}

// receive has the gateway bring the app from the conversation's terminal.
func (a appCopy) receive(ctx context.Context, stage *apps.Stage, stream *wire.Stream) (link.AppSent, error) {
	incoming := &incomingApp{ctx: ctx, stream: stream}
	err := unlessDone(ctx, func() error { return stream.Send(wire.Data, []byte{0}) })
	if err == nil {
		err = incoming.fill()
	}
	switch {
	case err != nil, incoming.ended && !incoming.sent.Found:
	case a.bundle && !a.hostAccess:
		err = rig.HostAccessError("an app from a terminal")
	case a.bundle:
		err = stage.AddTar(incoming)
	default:
		err = stage.AddFile(apkName, 0, incoming)
	}
	return incoming.sent, err
}

// incomingApp reads an app's bytes. They end cleanly only if the gateway says so.
type incomingApp struct {
	ctx    context.Context
	stream *wire.Stream
	unread []byte
	ended  bool
	sent   link.AppSent
}

// fill waits for bytes, or for the end.
func (a *incomingApp) fill() error {
	for len(a.unread) == 0 && !a.ended {
		var channel wire.Channel
		var data []byte
		if unlessDone(a.ctx, func() (err error) {
			channel, data, err = a.stream.Recv()
			return err
		}) != nil {
			return rig.Errorf(rig.ActionFailed, "the app did not arrive whole from the terminal, so nothing was installed")
		}
		if a.ended = channel == wire.Part; !a.ended {
			a.unread = data
		} else if err := wire.Unmarshal(data, &a.sent); err != nil {
			return fmt.Errorf("decode the end of an app: %w", err)
		}
	}
	if a.sent.Error != nil {
		return a.sent.Error
	}
	return nil
}

func (a *incomingApp) Read(p []byte) (int, error) {
	if err := a.fill(); err != nil {
		return 0, err
	}
	if a.ended {
		return 0, io.EOF
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}
