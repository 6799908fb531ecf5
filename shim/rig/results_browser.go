package rig

// PageData is the data of an action that led to another page. The title is in
// the result's text, where it is fenced.
type PageData struct {
	Tab int    `json:"tab"`
	URL string `json:"url,omitempty"`
	// Status is that of the HTTP response, where the engine tells it.
	Status int `json:"status,omitzero"`
}

// ExtractData is the data of extract, evaluate and clipboard_read.
type ExtractData struct {
	Truncated bool `json:"truncated"`
	// NextOffset continues an extract that was cut.
	NextOffset int `json:"next_offset,omitzero"`
}

// ScrollData is the data of scroll: how far the page is scrolled, and its size.
type ScrollData struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// TabsData is the data of tabs.
type TabsData struct {
	Tabs []Tab `json:"tabs"`
}

// Tab is an open tab.
type Tab struct {
	ID      int    `json:"id"`
	URL     string `json:"url"`
	Current bool   `json:"current"`
}

// DownloadsData is the data of downloads.
type DownloadsData struct {
	// Files are whole, and newest first.
	Files      []Download `json:"files"`
	InProgress int        `json:"in_progress"`
}

// Download is a file in a browser rig.
type Download struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}
