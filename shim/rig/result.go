package rig

// Result is what an action answers.
type Result struct {
	Seq    int64  `json:"seq"`
	Action string `json:"action"`
	// Text is a summary for a model to read, or the fenced content.
	Text string `json:"text"`
	// Data holds the verb's own fields.
	Data  any    `json:"data"`
	Image *Image `json:"image,omitempty"`
	// Images are the readable tiles of a page too long for Image to be read.
	Images  []Image  `json:"images,omitempty"`
	Display *Display `json:"display,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// OutcomeOK is the audit log's outcome for an action that succeeded. A failed
// one has its error code.
const OutcomeOK = "ok"

// Outcome gives the audit log's word for how an action ended.
func Outcome(err error) string {
	if err == nil {
		return OutcomeOK
	}
	return string(AsError(err, ActionFailed).Code)
}
