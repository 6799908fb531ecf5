package schema

// Limits are what the operator allows a workspace. They answer GET and PATCH
// /v1/workspaces/{id}/limits.
type Limits struct {
	// Rigs and MemoryMB bound the open rigs and their sizes together. Zero is no limit.
	Rigs     int `json:"rigs"`
	MemoryMB int `json:"memory_mb"`
	// OpensPerMinute counts new rigs.
	OpensPerMinute int `json:"opens_per_minute"`
	// ActionsPerMinute holds for agents together, and apart from that for people.
	ActionsPerMinute int `json:"actions_per_minute"`
	// Snapshots and SnapshotMB bound the named snapshots and their stored size. Zero allows none.
	Snapshots  int `json:"snapshots"`
	SnapshotMB int `json:"snapshot_mb"`
	// RecordingMB is the stored size of recordings from which no recorded rig opens.
	RecordingMB int   `json:"recording_mb"`
	Used        Usage `json:"used"`
}

// Usage is what a workspace counts against its Limits.
type Usage struct {
	Rigs        int `json:"rigs"`
	MemoryMB    int `json:"memory_mb"`
	Snapshots   int `json:"snapshots"`
	SnapshotMB  int `json:"snapshot_mb"`
	RecordingMB int `json:"recording_mb"`
}

// LimitsChange is the body of the PATCH. A field left out stays as it is.
type LimitsChange struct {
	Rigs             *int `json:"rigs,omitzero" min:"0" max:"1000000000"`
	MemoryMB         *int `json:"memory_mb,omitzero" min:"0" max:"1000000000000"`
	OpensPerMinute   *int `json:"opens_per_minute,omitzero" min:"1" max:"10000000"`
	ActionsPerMinute *int `json:"actions_per_minute,omitzero" min:"1" max:"10000000"`
	Snapshots        *int `json:"snapshots,omitzero" min:"0" max:"5000"`
	SnapshotMB       *int `json:"snapshot_mb,omitzero" min:"0" max:"1000000000"`
	RecordingMB      *int `json:"recording_mb,omitzero" min:"0" max:"1000000000"`
}
