package schema

import (
	"regexp"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// LanePreview is the lane of a link to one port of a terminal.
const LanePreview Lane = "preview"

// Port is a TCP port of a terminal that is listened on, or kept.
type Port struct {
	GuestPort uint16 `json:"guest_port"`
	Listening bool   `json:"listening"`
	// Process is the guest's own word for what listens, or empty.
	Process string `json:"process"`
	// HostPort is on the loopback of the machine that runs `rig up`, and LANPort
	// on its other addresses too. Each is null where there is no such forward.
	HostPort *uint16 `json:"host_port"`
	LANPort  *uint16 `json:"lan_port"`
	Domain   *string `json:"domain"`
	// Kept is set from a PUT until a DELETE.
	Kept bool `json:"kept"`
}

// PortList answers GET /v1/rigs/{id}/ports.
type PortList struct {
	Ports []Port `json:"ports"`
}

// PortChange is the body of PUT /v1/rigs/{id}/ports/{port}. What it leaves out
// stays as it is.
type PortChange struct {
	// Domain is empty to take the port's dev domain away.
	Domain *string `json:"domain,omitzero" max:"256" log:"plain"`
	LAN    *bool   `json:"lan,omitzero"`
}

var devDomain = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.(test|localhost)$`)

// ParseDomain gives a dev domain in canonical spelling, or "" for none.
func ParseDomain(text string) (string, error) {
	text = strings.TrimSpace(text)
	domain := strings.TrimSuffix(strings.ToLower(text), ".")
	if text != "" && !devDomain.MatchString(domain) {
		return "", rig.FieldError("domain", "must be NAME.test or NAME.localhost, where NAME is 1 to 63 letters, digits and inner hyphens")
	}
	return domain, nil
}

// Preview is a preview link that has neither expired nor been revoked.
type Preview struct {
	ID   string `json:"id"`
	Port uint16 `json:"port"`
	// URL is shown only to the person who made the link.
	URL       string    `json:"url,omitzero"`
	By        string    `json:"by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// PreviewList answers GET /v1/rigs/{id}/previews.
type PreviewList struct {
	Previews []Preview `json:"previews"`
}
