package rig

import (
	"net/http"
	"path"
	"strings"
)

// The limits of one drop. Each file is held to MaxCopyBytes.
const (
	MaxDropFiles = 64
	MaxDropBytes = 512 << 20
)

// The limits of a clipboard, which its tags repeat.
const (
	MaxClipboardTextBytes  = 1 << 20
	MaxClipboardImageBytes = 16 << 20
)

// The types of image that a clipboard carries.
const (
	PNG  = "image/png"
	JPEG = "image/jpeg"
)

// Clipboard is what a person moves to or from a rig's clipboard.
type Clipboard struct {
	Text  string          `json:"text,omitempty" max:"1048576"`
	Image *ClipboardImage `json:"image,omitempty"`
	// Files are paths in the guest.
	Files []string `json:"files,omitempty" max:"64"`
}

// Validate implements Validator.
func (c *Clipboard) Validate() error {
	for _, file := range c.Files {
		if !path.IsAbs(file) || strings.ContainsRune(file, 0) {
			return FieldError("files", "must be absolute paths in the rig, not %s", quote(file))
		}
	}
	return nil
}

// ClipboardImage is an image as it is encoded.
type ClipboardImage struct {
	MediaType string `json:"media_type" required:"true" enum:"image/png image/jpeg"`
	Content   []byte `json:"base64" required:"true" max:"16777216"`
}

// Validate implements Validator.
func (i *ClipboardImage) Validate() error {
	if http.DetectContentType(i.Content) != i.MediaType {
		return FieldError("base64", "does not hold an image of the type %s", i.MediaType)
	}
	return nil
}

// Delivery says how dropped files were handed to what runs in the rig.
type Delivery string

// The deliveries. The files are in the drop folder after each.
const (
	ByFolder    Delivery = "folder"
	ByDropEvent Delivery = "drop_event"
	ByClipboard Delivery = "clipboard"
)
