// Package bucket stores objects durably, in S3 or in a folder. Gateways keep
// closed rigs in one, and hosts share root disks through it.
package bucket

import (
	"context"
	"io"
)

// Bucket holds objects, each named by a path with slashes.
type Bucket interface {
	// Put returns once the whole object is durable. No reader sees part of one.
	Put(ctx context.Context, name string, content io.Reader) error
	// Get fails with fs.ErrNotExist for an object that is missing.
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// Remove deletes every object in a folder, at any depth.
	Remove(ctx context.Context, folder string) error
	// Size adds up the bytes of those objects.
	Size(ctx context.Context, folder string) (int64, error)
}
