package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/gateway/store"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/rig"
)

const (
	previewIDDigits        = 24
	previewSignatureDigits = 40
)

// ErrPreview answers for any preview link that does not work.
var ErrPreview = rig.Errorf(rig.Unauthenticated, "this preview link is incomplete, has expired or was revoked; ask for a new one")

// NewPreview makes a preview link for the caller to store. A repeated attempt
// gives the same id.
func (k *Keys) NewPreview(minter Caller, ref link.Ref, request schema.LinkRequest, attempt Attempt) (store.Preview, error) {
	expires, err := admitLink(minter, request)
	minter.Subject = request.Subject
	return store.Preview{
		Rig: ref, ID: k.links.Sum("preview id", ref.ID, cmp.Or(attempt.fingerprint, rand.Text()))[:previewIDDigits], Port: uint16(request.Port),
		Minter: minter.ID, Actor: minter.Token.Actor(""), Principal: minter.Principal(), CreatedAt: time.Now().UTC(), Expires: expires.Unix(),
	}, err
}

// PreviewCredential gives what a visitor must present beside the link's id. It
// reads "<workspace id>.<rig id>.<signature>".
func (k *Keys) PreviewCredential(preview store.Preview) string {
	ref := preview.Rig
	signature := k.links.Sum("preview", ref.Workspace, ref.ID, preview.ID, preview.CreatedAt.Format(time.RFC3339Nano))
	return ref.Workspace + "." + ref.ID + "." + signature[:previewSignatureDigits]
}

// VerifyPreview checks a visitor's credential against Redis. A link works for as
// long as its minter's token does, at most.
func (a *Authenticator) VerifyPreview(ctx context.Context, id, credential string) (store.Preview, error) {
	parts := strings.Split(credential, ".")
	if len(parts) != 3 {
		return store.Preview{}, ErrPreview
	}
	preview, err := a.store.Preview(ctx, link.Ref{Workspace: parts[0], ID: parts[1]}, id)
	if err == nil && !equal(credential, a.PreviewCredential(preview)) {
		err = ErrPreview
	}
	if err == nil {
		_, _, err = a.store.Token(ctx, preview.Rig.Workspace, preview.Minter)
	}
	if errors.Is(err, store.ErrNoPreview) || errors.Is(err, store.ErrToken) {
		err = ErrPreview
	}
	return preview, err
}

// IsToken reports whether text holds what looks like a workspace's token.
func IsToken(text string) bool { return strings.Contains(text, tokenVersion+".") }
