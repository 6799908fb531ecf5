// Package archive keeps rigs' rows and logs in a bucket, under
// logs/WORKSPACE/RIG/. An object is gzipped JSON and never changes: its name ends
// in a digest of its bytes, so gateways that race cannot overwrite each other.
package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/rigs/rigs/shim/bucket"
	"github.com/rigs/rigs/shim/link"
)

const (
	format         = 1
	digestBytes    = 10
	cachedRecords  = 4096
	cachedSegments = 16
	getTimeout     = 10 * time.Second
	putTimeout     = time.Minute
)

// Record is what Redis last held of a rig that has ended.
type Record struct {
	Row    map[string]string `json:"row"`
	Egress string            `json:"egress"`
	// Log names the segments, and has whatever overrides them.
	Log map[string]string `json:"log"`
}

// Segment is a run of a rig's log, in order.
type Segment []Entry

// Entry is one row of a log.
type Entry struct {
	Seq     int64          `json:"seq"`
	Outcome string         `json:"outcome"`
	Row     jsontext.Value `json:"row"`
}

// Archive reads and writes both kinds of object.
type Archive struct {
	Records  Shelf[Record]
	Segments Shelf[Segment]
}

// New makes an Archive.
func New(b bucket.Bucket) *Archive {
	return &Archive{
		Records:  Shelf[Record]{b, expirable.NewLRU[string, Record](cachedRecords, nil, 0)},
		Segments: Shelf[Segment]{b, expirable.NewLRU[string, Segment](cachedSegments, nil, 0)},
	}
}

// Shelf holds one kind of object.
type Shelf[T any] struct {
	bucket bucket.Bucket
	cache  *expirable.LRU[string, T]
}

type envelope[T any] struct {
	Format    int    `json:"format"`
	Workspace string `json:"workspace_id"`
	Rig       string `json:"rig_id"`
	Content   T      `json:"content"`
}

func objectName(ref link.Ref, name string) string {
	return "logs/" + ref.Workspace + "/" + ref.ID + "/" + name + ".json.gz"
}

func digest(object []byte) string {
	sum := sha256.Sum256(object)
	return fmt.Sprintf("-%x", sum[:digestBytes])
}

// Put stores content durably, and gives its name, which starts with label.
func (s Shelf[T]) Put(ctx context.Context, ref link.Ref, label string, content T) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	var object bytes.Buffer
	packer := gzip.NewWriter(&object)
	err := json.MarshalWrite(packer, envelope[T]{format, ref.Workspace, ref.ID, content}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err := errors.Join(err, packer.Close()); err != nil {
		return "", fmt.Errorf("encode %s: %w", objectName(ref, label), err)
	}
	name := label + digest(object.Bytes())
	return name, s.bucket.Put(ctx, objectName(ref, name), &object)
}

// Get reads what Put stored for the same rig. The caller must not change it.
func (s Shelf[T]) Get(ctx context.Context, ref link.Ref, name string) (content T, err error) {
	path := objectName(ref, name)
	if cached, ok := s.cache.Get(path); ok {
		return cached, nil
	}
	object, err := s.download(ctx, path)
	if err != nil {
		return content, err
	}
	if !strings.HasSuffix(name, digest(object)) {
		return content, fmt.Errorf("read %s: it is not what was stored", path)
	}
	if content, err = unpack[T](object); err != nil {
		return content, fmt.Errorf("read %s: %w", path, err)
	}
	s.cache.Add(path, content)
	return content, nil
}

func (s Shelf[T]) download(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	object, err := s.bucket.Get(ctx, path)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

func unpack[T any](object []byte) (content T, err error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(object))
	if err != nil {
		return content, err
	}
	var stored envelope[T]
	err = json.UnmarshalRead(unpacker, &stored)
	if stored.Format > format {
		return content, fmt.Errorf("it has format %d and this gateway reads format %d; upgrade the gateway", stored.Format, format)
	}
	return stored.Content, err
}
