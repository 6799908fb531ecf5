package schema

import "time"

// DesktopImage is the qcow2 file that a workspace's desktops boot from.
type DesktopImage struct {
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
	// URL is empty for an upload, which only Hosts can boot unless it is Shared
	// through the archive.
	URL        string    `json:"url,omitzero"`
	Hosts      []string  `json:"hosts"`
	Shared     bool      `json:"shared"`
	ImportedAt time.Time `json:"imported_at"`
}

// DesktopImageSource is the JSON body of PUT /v1/images/desktop.
type DesktopImageSource struct {
	URL    string `json:"url" required:"true" min:"1" max:"4096"`
	SHA256 string `json:"sha256" required:"true" max:"256"`
}
