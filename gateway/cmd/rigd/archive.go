package main

import (
	"context"
	"fmt"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim/bucket"
)

type archiveFlags struct {
	Archive string `placeholder:"s3://BUCKET/PREFIX" help:"Where gateways keep closed rigs and their logs, and hosts share root disks."`
}

// archiverFlags add what only a gateway needs.
type archiverFlags struct {
	archiveFlags
	ArchiveAfter cli.Seconds `default:"2m" help:"How long an ended rig stays in Redis before it is archived."`
}

// openArchive gives nil without the flag.
func (f archiveFlags) openArchive(ctx context.Context) (bucket.Bucket, error) {
	if f.Archive == "" {
		return nil, nil
	}
	archive, err := bucket.OpenS3(ctx, f.Archive)
	if err != nil {
		return nil, fmt.Errorf("--archive: %w", err)
	}
	return archive, nil
}
