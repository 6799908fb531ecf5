package schema

// PushQuery is the query of a push.
type PushQuery struct {
	// Force replaces what was changed in the rig.
	Force bool `json:"force"`
	// Unfiltered lets through what looks like a secret.
	Unfiltered bool `json:"unfiltered"`
	// CodeHosts are allowlist entries to add, if the caller may grant them.
	CodeHosts []string `json:"code_host" max:"8"`
}

// Pushed is a push that has landed.
type Pushed struct {
	Path    string `json:"path"`
	Written int    `json:"written"`
	Deleted int    `json:"deleted"`
	// Bytes is the size of the archive.
	Bytes int64 `json:"bytes"`
	// Allowed holds the entries that joined the allowlist.
	Allowed []string `json:"allowed"`
	// Secrets holds the files that were left out of the archive.
	Secrets []string `json:"secrets"`
	Notes   []string `json:"notes"`
}

// PullQuery is the query of a pull.
type PullQuery struct {
	// Repository is a folder of the worktree, such as a submodule's.
	Repository string `json:"repository" default:"." max:"4096"`
	// Have names commits to leave out.
	Have []string `json:"have" max:"200"`
}

// LFSQuery asks for the Git LFS objects of a pull.
type LFSQuery struct {
	// Repository is as in PullQuery.
	Repository string `json:"repository" default:"." max:"4096"`
	// Objects names each by its SHA-256.
	Objects []string `json:"object" max:"100"`
}
