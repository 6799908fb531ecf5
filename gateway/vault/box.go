package vault

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/rigs/rigs/gateway/auth"
)

// A box is this version in one byte, a nonce, and the value under
// XChaCha20-Poly1305.
const (
	boxVersion  = 1
	boxHeadSize = 1 + chacha20poly1305.NonceSizeX
)

var errBoxFormat = errors.New("unknown format")

func newCipher(key auth.Key) cipher.AEAD {
	aead, _ := chacha20poly1305.NewX(key[:]) // It fails only for a key of another size.
	return aead
}

// Seal encrypts a value, which then opens only with the same binding.
func Seal(key auth.Key, value, binding []byte) []byte {
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	_, _ = rand.Read(nonce) // It never fails.
	return newCipher(key).Seal(append([]byte{boxVersion}, nonce...), nonce, value, binding)
}

// Open reverses Seal.
func Open(key auth.Key, box, binding []byte) ([]byte, error) {
	if len(box) < boxHeadSize || box[0] != boxVersion {
		return nil, errBoxFormat
	}
	return newCipher(key).Open(nil, box[1:boxHeadSize], box[boxHeadSize:], binding)
}
