package store

import (
	"context"
	"slices"
	"time"

	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const maxPreviews = 64

var previewScript = script("preview")

// ErrNoPreview answers for a preview link that has expired, was revoked or never was.
var ErrNoPreview = rig.Errorf(rig.NotFound, "there is no such preview link")

// Preview is a preview link as it is stored. Its credential is not.
type Preview struct {
	Rig  link.Ref `json:"rig"`
	ID   string   `json:"id"`
	Port uint16   `json:"port"`
	// Minter is a token's id, and Actor and Principal are its person.
	Minter    string    `json:"minter"`
	Actor     string    `json:"actor"`
	Principal string    `json:"principal"`
	CreatedAt time.Time `json:"created_at"`
	// Expires is in Unix seconds.
	Expires int64 `json:"expires"`
}

// ExpiresAt gives the time from which the link is refused.
func (p Preview) ExpiresAt() time.Time { return time.Unix(p.Expires, 0).UTC() }

// Expired reports whether that time has come.
func (p Preview) Expired() bool { return time.Now().Unix() >= p.Expires }

// previewsKey is a hash of Preview by id, which lasts as long as they do.
func previewsKey(ref link.Ref) string { return keyspace(ref.Workspace).key("rig_previews:" + ref.ID) }

// CreatePreview stores a link and gives it back, or gives the one that has its id.
func (s *Store) CreatePreview(ctx context.Context, preview Preview) (Preview, error) {
	now := time.Now().Unix()
	stored, err := previewScript.Run(ctx, s.redis, []string{previewsKey(preview.Rig)},
		preview.ID, encode(preview), now, maxPreviews, preview.Expires-now).Text()
	if err != nil {
		return Preview{}, failure(err)
	} else if stored == "" {
		return Preview{}, rig.Errorf(rig.RateLimited, "the rig already has %d preview links; revoke one first", maxPreviews)
	}
	err = decode(stored, &preview)
	return preview, err
}

// Preview gives a link that has not expired, or ErrNoPreview.
func (s *Store) Preview(ctx context.Context, ref link.Ref, id string) (preview Preview, err error) {
	stored, err := s.redis.HGet(ctx, previewsKey(ref), id).Result()
	if err := failure(err); err != nil {
		return preview, err
	}
	if stored != "" {
		if err := decode(stored, &preview); err != nil {
			return preview, err
		}
	}
	if preview.Expired() {
		return Preview{}, ErrNoPreview
	}
	return preview, nil
}

// Previews lists a rig's links that have not expired, oldest first.
func (s *Store) Previews(ctx context.Context, ref link.Ref) ([]Preview, error) {
	stored, err := s.redis.HVals(ctx, previewsKey(ref)).Result()
	if err != nil {
		return nil, failure(err)
	}
	previews := make([]Preview, len(stored))
	for i := range stored {
		if err := decode(stored[i], &previews[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(previews, func(a, b Preview) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return slices.DeleteFunc(previews, Preview.Expired), nil
}

// RevokePreview ends a link.
func (s *Store) RevokePreview(ctx context.Context, ref link.Ref, id string) error {
	return failure(s.redis.HDel(ctx, previewsKey(ref), id).Err())
}
