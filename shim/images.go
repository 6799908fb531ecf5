package shim

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/sealed"
	"github.com/rigs/rigs/shim/wire"
)

const collectEvery = time.Hour

var (
	desktopModel = rig.Model{Kind: rig.Desktop}
	// checkSize is that of a machine that only shows an import to boot.
	checkSize = rig.Size{MemoryMB: 512, VCPUs: 1, DiskMB: 256}
)

// origin is the image of one workspace. The zero value is the host's default.
type origin struct {
	workspace, reference, checksum, url string
	key                                 sealed.Key
}

// originOf checks an open's image again, whatever the gateway made of it.
func originOf(request link.OpenRequest, b backend.Backend) (origin, error) {
	switch image := request.Image; {
	case image.Disk != nil:
		if request.Model != desktopModel || b.Isolation() != rig.IsolationVM {
			return origin{}, rig.Errorf(rig.Unsupported, "an imported image boots only a desktop in a VM")
		}
		return origin{workspace: request.Workspace, checksum: image.Disk.SHA256, url: image.Disk.URL, key: request.DiskKey}, nil
	case image.Reference != "":
		if _, err := oci.ParseReference(image.Reference); err != nil {
			return origin{}, rig.FieldError("image", "%v", err)
		}
		if len(bases[request.Model].Needs) == 0 {
			return origin{}, rig.FieldError("image", "cannot be set for a %s rig", request.Model)
		}
		return origin{workspace: request.Workspace, reference: image.Reference, key: request.DiskKey}, nil
	}
	return origin{}, nil
}

// useOrigin says where a spec's pack comes from, unless that is Debian's archive.
func (s *supply) useOrigin(spec *machine.Spec, model rig.Model, from origin) {
	base, pinned := bases[model]
	switch {
	case from.checksum != "":
		spec.Import = func(ctx context.Context, progress pack.Progress) (pack.Import, error) {
			return s.findImport(ctx, from, progress)
		}
	case from.reference != "":
		base.Reference, base.Workspace, base.Key = from.reference, from.workspace, from.key
		spec.Base = &base
	case pinned && s.fromRegistry:
		spec.Base = &base
	case s.fromRegistry && runtime.GOOS == "darwin":
		// A Mac cannot build from Debian's archive, so its desktop starts as browsers do.
		spec.Base = &pack.Base{Reference: debianImage, Mirrors: aptMirrors}
	}
}

func (s *supply) findImport(ctx context.Context, from origin, progress pack.Progress) (pack.Import, error) {
	imports, err := pack.OpenImports(s.importDir, from.workspace)
	if err != nil {
		return pack.Import{}, err
	}
	file, err := imports.Find(from.checksum)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	progress("downloading the desktop image")
	// The pool that asked for it checks it next.
	unchecked := func(pack.Import) error { return nil }
	if s.packs.Shared != nil {
		if file, err = imports.FetchShared(ctx, from.key.Over(s.packs.Shared), from.checksum, unchecked); err == nil {
			return file, nil
		}
		slog.Warn("fetch a shared desktop image", "workspace", from.workspace, "error", err)
	}
	switch {
	case from.url != "":
		return imports.Fetch(ctx, machine.Transport(s.guard), from.url, from.checksum, unchecked)
	case errors.Is(err, fs.ErrNotExist):
		return file, errors.New("this host does not have the workspace's desktop image and finds it in no archive; import it again")
	}
	return file, errors.New("this host could not fetch the workspace's desktop image from the archive; its log has the cause")
}

func (s *Shim) handleImages(mux wire.Mux) {
	link.ImportDisk.Handle(mux, func(ctx context.Context, request link.DiskRequest, stream *wire.Stream) (link.Disk, error) {
		file, err := s.importDisk(ctx, request, stream)
		return link.Disk{SHA256: file.SHA256, Bytes: file.FileBytes, Shared: s.supply.packs.Shared != nil}, err
	})
	link.DropDisk.Handle(mux, s.dropDisk)
}

func (s *Shim) importDisk(ctx context.Context, request link.DiskRequest, content io.Reader) (pack.Import, error) {
	i := slices.IndexFunc(s.backends, func(b backend.Backend) bool { return b.Isolation() == rig.IsolationVM && backend.Runs(b, rig.Desktop) })
	if i < 0 {
		return pack.Import{}, rig.Errorf(rig.Unsupported, "this host runs no VMs for desktops")
	}
	imports, err := pack.OpenImports(s.supply.importDir, request.Workspace)
	if err != nil {
		return pack.Import{}, err
	}
	if _, busy := s.supply.importing.LoadOrStore(request.Workspace, true); busy {
		return pack.Import{}, rig.Errorf(rig.RateLimited, "the workspace is already importing an image")
	}
	defer s.supply.importing.Delete(request.Workspace)
	check := func(file pack.Import) error {
		spec := machine.Spec{Backend: s.backends[i], Size: checkSize, Guard: s.supply.guard}
		if err := spec.CheckImport(ctx, file, func(string) {}); err != nil || s.supply.packs.Shared == nil {
			return err
		}
		if err := imports.Share(ctx, request.Key.Over(s.supply.packs.Shared), file); err != nil {
			slog.Warn("share a desktop image", "workspace", request.Workspace, "error", err)
			return rig.Errorf(rig.Unavailable, "the host could not store the image in the archive; its log has the cause")
		}
		return nil
	}
	if disk := request.Disk; disk.URL != "" {
		return imports.Fetch(ctx, machine.Transport(s.supply.guard), disk.URL, disk.SHA256, check)
	}
	return imports.Add(content, request.Disk.SHA256, check)
}

func (s *Shim) dropDisk(_ context.Context, request link.DiskRequest, _ *wire.Stream) (wire.None, error) {
	imports, err := pack.OpenImports(s.supply.importDir, request.Workspace)
	if err != nil {
		return wire.None{}, err
	}
	s.supply.retire(func(from origin) bool {
		return from.workspace == request.Workspace && (request.Disk.SHA256 == "" || from.checksum == request.Disk.SHA256)
	})
	return wire.None{}, imports.Remove(request.Disk.SHA256)
}

// collect frees the disk that unused packs take, now and then until ctx ends.
func (s *supply) collect(ctx context.Context) {
	for {
		removed, err := s.packs.Collect()
		if err = errors.Join(err, pack.SweepImports(s.importDir)); err != nil {
			slog.Warn("collect unused packs", "error", err)
		} else if len(removed) > 0 {
			slog.Info("removed unused packs", "packs", removed)
		}
		select {
		case <-time.After(collectEvery):
		case <-s.building:
		case <-ctx.Done():
			return
		}
	}
}

// ExportDesktop writes the default desktop as a qcow2 file that meets the
// contract of an import.
func ExportDesktop(ctx context.Context, packs *pack.Store, path string, progress pack.Progress) error {
	desktop, err := packs.Pack(ctx, surfaces[desktopModel].Recipe(), progress)
	if err != nil {
		return err
	}
	return desktop.Export(ctx, path, progress)
}
