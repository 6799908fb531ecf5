package landing

import (
	"crypto/sha1"
	"hash"
	"io/fs"
	"strconv"
)

// newBlobHash gives the hash that names size bytes of content in most repositories.
func newBlobHash(size int64) hash.Hash {
	blob := sha1.New()
	blob.Write([]byte("blob " + strconv.FormatInt(size, 10) + "\x00"))
	return blob
}

// digest is a letter for a file's kind, and then its blob's id. Of a mode it covers
// what git does.
func digest(mode fs.FileMode, blob hash.Hash) string {
	kind := "f"
	if mode&fs.ModeSymlink != 0 {
		kind = "l"
	} else if mode&0o100 != 0 {
		kind = "x"
	}
	return string(blob.Sum([]byte(kind)))
}

func digestOf(mode fs.FileMode, content []byte) string {
	blob := newBlobHash(int64(len(content)))
	blob.Write(content)
	return digest(mode, blob)
}
