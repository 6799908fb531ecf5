package workspace

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/rig"
)

func normalizeImages(change *schema.SettingsChange) error {
	for field, text := range map[string]*string{"exec_image": change.ExecImage, "browser_image": change.BrowserImage} {
		if text == nil {
			continue
		}
		*text = strings.TrimSpace(*text)
		if _, err := oci.ParseReference(*text); err != nil && *text != "" {
			return rig.FieldError(field, "%v", err)
		}
	}
	for i, text := range change.AllowedImages {
		if _, err := oci.ParsePattern(text); err != nil {
			return rig.FieldError(fmt.Sprintf("allowed_images[%d]", i), "%v", err)
		}
		change.AllowedImages[i] = strings.TrimSpace(text)
	}
	return nil
}

// ImportDesktop makes a qcow2 file the image of the workspace's new desktops.
// The file is upload, or if that is nil it is at the source's URL.
func (s *Service) ImportDesktop(ctx context.Context, caller auth.Caller, source schema.DesktopImageSource, upload io.Reader) (schema.DesktopImage, error) {
	if err := mayChangeSettings(caller); err != nil {
		return schema.DesktopImage{}, err
	}
	disk, err := parseSource(source, upload != nil)
	if err == nil {
		disk, err = s.Fleet.ImportDisk(ctx, link.DiskRequest{Workspace: caller.WorkspaceID, Disk: disk}, upload)
	}
	if err != nil {
		return schema.DesktopImage{}, err
	}
	image := schema.DesktopImage{SHA256: disk.SHA256, Bytes: disk.Bytes, URL: disk.URL, Hosts: disk.Hosts, Shared: disk.Shared, ImportedAt: time.Now().UTC().Truncate(time.Second)}
	return image, s.replaceDesktop(ctx, caller.WorkspaceID, &image)
}

func parseSource(source schema.DesktopImageSource, uploaded bool) (link.Disk, error) {
	// A line of sha256sum's output goes on to name the file.
	checksum, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(source.SHA256)), " ")
	disk := link.Disk{SHA256: strings.TrimPrefix(checksum, "sha256:"), URL: strings.TrimSpace(source.URL)}
	if (checksum != "" || !uploaded) && !pack.ChecksumPattern.MatchString(disk.SHA256) {
		return disk, rig.FieldError("sha256", "must be the file's SHA-256, as 64 hex digits")
	}
	if address, err := url.Parse(disk.URL); !uploaded && (err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http") {
		return disk, rig.FieldError("url", "must start with https:// or http://")
	}
	return disk, nil
}

// ResetDesktop returns the workspace's new desktops to the default image.
func (s *Service) ResetDesktop(ctx context.Context, caller auth.Caller) error {
	if err := mayChangeSettings(caller); err != nil {
		return err
	}
	return s.replaceDesktop(ctx, caller.WorkspaceID, nil)
}

func (s *Service) replaceDesktop(ctx context.Context, workspace string, image *schema.DesktopImage) error {
	var old *schema.DesktopImage
	_, err := s.Store.ChangeSettings(ctx, workspace, func(settings *schema.Settings) {
		old, settings.DesktopImage = settings.DesktopImage, image
	})
	if err != nil || old == nil || image != nil && image.SHA256 == old.SHA256 {
		return err
	}
	return s.Fleet.DropDisk(ctx, workspace, old.SHA256)
}
