package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

// uploadCopies is how many hosts take an upload, which the others can fetch only from an archive.
const uploadCopies = 3

// errNoImageHost refuses a desktop whose imported image no host can boot.
var errNoImageHost = rig.Errorf(rig.Unsupported, "no connected host has the workspace's desktop image and runs it in a VM; "+
	"leave out backend, or have an admin import the image again")

// ImportDisk has hosts store a desktop image, from its URL or else from upload.
// It succeeds if any of them does.
func (f *Fleet) ImportDisk(ctx context.Context, request link.DiskRequest, upload io.Reader) (link.Disk, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request.Key = f.Vault.DiskKey(request.Workspace)
	copies := uploadCopies
	if upload == nil {
		copies = 1
	}
	hosts, calls, err := f.beginImports(ctx, request, copies)
	if err != nil {
		return link.Disk{}, err
	}
	disks, failures := make([]link.Disk, len(calls)), make([]error, len(calls))
	var answers sync.WaitGroup
	for i, call := range calls {
		answers.Go(func() { disks[i], failures[i] = call.Wait(nil) })
	}
	if upload != nil {
		if err = sendToAll(slices.Clone(calls), upload); err != nil {
			cancel()
		}
	}
	answers.Wait()
	disk := link.Disk{URL: request.Disk.URL}
	for i, failure := range failures {
		if failure == nil {
			disk.SHA256, disk.Bytes, disk.Hosts = disks[i].SHA256, disks[i].Bytes, append(disk.Hosts, hosts[i])
			disk.Shared = disk.Shared || disks[i].Shared
		} else if Unanswered(failure) {
			failures[i] = rig.Errorf(rig.Unavailable, "the link to host %s ended during the import; try again", hosts[i])
		}
	}
	if len(disk.Hosts) == 0 {
		return disk, cmp.Or(err, failures[0])
	}
	return disk, nil
}

func (f *Fleet) beginImports(ctx context.Context, request link.DiskRequest, copies int) (hosts []string, calls []*wire.Call[link.Disk], err error) {
	sites, err := f.candidates(ctx, rig.Model{Kind: rig.Desktop}, "", link.Image{})
	if err != nil {
		return nil, nil, err
	}
	var unreachable error
	for _, site := range sites {
		if site.offer.Isolation != rig.IsolationVM || len(calls) == copies {
			continue
		}
		session, err := f.dial(ctx, site.host.ID, site.host.Address)
		if err != nil {
			unreachable = err
			continue
		}
		call, err := link.ImportDisk.Open(ctx, session, request)
		if err != nil {
			unreachable = rig.Errorf(rig.Unavailable, "host %s did not answer; try again shortly", site.host.ID)
			continue
		}
		hosts, calls = append(hosts, site.host.ID), append(calls, call)
	}
	if len(calls) == 0 {
		return nil, nil, cmp.Or[error](unreachable, rig.Errorf(rig.Unsupported, "an imported image needs a host that runs desktops in VMs, and none is connected"))
	}
	return hosts, calls, nil
}

// sendToAll fails only if content does. A call that has ended says why to its Wait.
func sendToAll(calls []*wire.Call[link.Disk], content io.Reader) error {
	chunk := make([]byte, wire.MaxDataBytes)
	for len(calls) > 0 {
		n, err := content.Read(chunk)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		calls = slices.DeleteFunc(calls, func(call *wire.Call[link.Disk]) bool {
			if _, err := call.Write(chunk[:n]); err != nil {
				return true
			}
			if ended {
				_ = call.CloseSend()
			}
			return ended
		})
	}
	return nil
}

// DropDisk deletes a workspace's desktop image from the archive and every host
// that answers, or with no checksum all of its images.
func (f *Fleet) DropDisk(ctx context.Context, workspace, checksum string) error {
	hosts, err := f.store.Hosts(ctx)
	request := link.DiskRequest{Workspace: workspace, Disk: link.Disk{SHA256: checksum}}
	var drops sync.WaitGroup
	for _, host := range hosts {
		if !live(host) {
			continue
		}
		drops.Go(func() {
			at := store.Rig{Rig: rig.Rig{Host: host.ID}, Address: host.Address}
			if _, err := call(ctx, f, at, link.DropDisk, request, callTimeout); err != nil {
				slog.Warn("delete a desktop image", "host", host.ID, "workspace", workspace, "error", err)
			}
		})
	}
	drops.Wait()
	return cmp.Or(err, f.unshare(ctx, workspace, checksum))
}

func (f *Fleet) unshare(ctx context.Context, workspace, checksum string) error {
	if f.Disks == nil {
		return nil
	}
	err := pack.Unshare(ctx, f.Disks, workspace, checksum)
	if err == nil {
		return nil
	}
	slog.Warn("delete a workspace's disks from the archive", "workspace", workspace, "error", err)
	if checksum != "" {
		return nil // It is no longer in use, and goes with its workspace.
	}
	return rig.Errorf(rig.Unavailable, "the workspace is deleted, but its disks are still in the archive; try again shortly")
}
