package schema

import (
	"fmt"
	"net/url"
)

// PendingAction is the body of a 202 for an action.
type PendingAction struct {
	Seq int64 `json:"seq"`
	// Outcome is always OutcomePending.
	Outcome   string `json:"outcome"`
	ResultURL string `json:"result_url"`
}

// ResultPath is where the result of an action that answered 202 is fetched.
func ResultPath(rigID string, seq int64) string {
	return fmt.Sprintf("/v1/rigs/%s/actions/%d", rigID, seq)
}

// Under makes a stored event's ResultURL absolute, if the gateway has a name.
func (e Event) Under(public url.URL) Event {
	if e.ResultURL != "" && public.Host != "" {
		e.ResultURL = public.JoinPath(e.ResultURL).String()
	}
	return e
}
