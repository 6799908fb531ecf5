package rigs

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/rigs/rigs/gateway/auth"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pack/oci"
	"github.com/rigs/rigs/shim/rig"
)

// chooseImage settles what the wanted rig boots from.
func (o *opening) chooseImage() (err error) {
	model, settings, row := o.wanted.Model(), o.caller.Settings, &o.wanted
	switch disk := settings.DesktopImage; {
	case o.request.Image != "":
		o.image.Reference, err = askedImage(o.request.Image, model, settings)
		row.Image = o.image.Reference
	case model.Kind == rig.Desktop && disk != nil:
		o.image.Disk = &link.Disk{SHA256: disk.SHA256, URL: disk.URL, Hosts: disk.Hosts, Shared: disk.Shared}
		row.Image = "sha256:" + disk.SHA256
	default:
		o.image.Reference, row.ImageNote = workspaceImage(model, settings)
		if row.Image = o.image.Reference; row.ImageNote != "" {
			slog.Warn("ignored a workspace's image", "workspace", row.WorkspaceID, "why", row.ImageNote)
		}
	}
	return err
}

// imageSetting gives the setting that applies to a kind of rig, and its value.
func imageSetting(kind rig.Kind, settings schema.Settings) (name, value string) {
	switch kind {
	case rig.Terminal:
		return "exec_image", settings.ExecImage
	case rig.Browser:
		return "browser_image", settings.BrowserImage
	default:
		return "", ""
	}
}

func takesImage(model rig.Model) bool {
	return model.Kind == rig.Terminal || model.Engine == rig.Chromium
}

// workspaceImage gives the reference that the settings name, or why it is ignored.
func workspaceImage(model rig.Model, settings schema.Settings) (reference, note string) {
	name, value := imageSetting(model.Kind, settings)
	if value == "" {
		return "", ""
	}
	if !takesImage(model) {
		return "", fmt.Sprintf("the setting %s is for chromium only, so this %s rig boots the default image", name, model.Engine)
	}
	parsed, err := oci.ParseReference(value)
	if err != nil {
		return "", fmt.Sprintf("this rig boots the default image, as the setting %s %v", name, err)
	}
	return parsed.String(), ""
}

func askedImage(text string, model rig.Model, settings schema.Settings) (string, error) {
	if !takesImage(model) {
		return "", rig.FieldError("image", "applies only to terminals and to the engine chromium")
	}
	asked, err := oci.ParseReference(text)
	if err != nil {
		return "", rig.FieldError("image", "%v", err)
	}
	_, own := imageSetting(model.Kind, settings)
	allowed := slices.ContainsFunc(append([]string{own}, settings.AllowedImages...), func(entry string) bool {
		pattern, err := oci.ParsePattern(entry)
		return err == nil && pattern.Matches(asked)
	})
	if !allowed {
		return "", auth.Forbid("image", "%s is not in the workspace's setting allowed_images; ask an admin to add it", strings.TrimSpace(text))
	}
	return asked.String(), nil
}
