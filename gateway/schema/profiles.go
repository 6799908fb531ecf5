package schema

import (
	"strings"
	"time"

	"github.com/rigs/rigs/shim/rig"
)

// ProfilePrefix begins every profile's id, and no profile's name.
const ProfilePrefix = "prof-"

// ProfileRequest is the body of POST /v1/rigs/{id}/profiles, and the query of POST /v1/profiles.
type ProfileRequest struct {
	Name    string `json:"name" required:"true" min:"1" max:"128" log:"plain"`
	Replace bool   `json:"replace,omitzero"`
}

// Validate implements rig.Validator.
func (r *ProfileRequest) Validate() error { return tidyName(&r.Name, ProfilePrefix) }

// Profile describes a browser's saved cookies and storage, and shows none of them.
type Profile struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// RigID is the rig that it was saved from, unless it was imported.
	RigID          string `json:"rig_id,omitempty"`
	ConversationID string `json:"conversation_id,omitempty"`
	Space          string `json:"space,omitempty"`
	Cookies        int    `json:"cookies"`
	Origins        int    `json:"origins"`
	Bytes          int    `json:"bytes"`
	// Note tells of what a save or an import left out.
	Note    string    `json:"note,omitempty"`
	SavedBy string    `json:"saved_by"`
	SavedAt time.Time `json:"saved_at"`
}

// ProfileList answers GET /v1/profiles.
type ProfileList struct {
	Profiles []Profile `json:"profiles"`
}

// tidyName trims and checks a name that stands in for an id with the prefix.
func tidyName(name *string, prefix string) error {
	if *name = strings.TrimSpace(*name); !snapshotName().MatchString(*name) {
		return rig.FieldError("name", "must begin with a letter or digit, and have only those, spaces, \".\", \"_\" and \"-\"")
	}
	if strings.HasPrefix(strings.ToLower(*name), prefix) {
		return rig.FieldError("name", "cannot begin with %q, as ids do", prefix)
	}
	return nil
}
