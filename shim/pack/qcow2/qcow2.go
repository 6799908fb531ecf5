// Package qcow2 decides from a disk image's header whether QEMU may open it.
package qcow2

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// HeaderBytes is how much of a file Inspect needs.
	HeaderBytes = 104
	// MaxDiskBytes bounds the disk that a file describes.
	MaxDiskBytes = 128 << 30

	magic = "QFI\xfb"
	// maxL1Entries covers the largest disk at the smallest cluster size.
	maxL1Entries = 4 << 20
)

// The incompatible features.
const (
	dirty = 1 << iota
	corrupt
	externalData
	compressionType
	extendedL2
)

// header is that of version 3. Version 2 ends before Incompatible.
type header struct {
	Magic                    [4]byte
	Version                  uint32
	BackingOffset            uint64
	BackingSize, ClusterBits uint32
	DiskBytes                uint64
	Encryption, L1Entries    uint32
	_                        [32]byte
	Incompatible             uint64
	_                        [24]byte
}

// Inspect gives the size of the disk in a file that starts with head. It
// refuses one that is not whole in itself.
func Inspect(head []byte) (diskBytes int64, err error) {
	const convert = "`qemu-img convert -O qcow2 OLD NEW`"
	var h header
	if _, err := binary.Decode(head, binary.BigEndian, &h); err != nil || string(h.Magic[:]) != magic {
		return 0, errors.New("it is not a qcow2 file; unpack it if it is compressed, or run " + convert)
	}
	if h.Version == 2 {
		h.Incompatible = 0
	}
	switch {
	case h.Version != 2 && h.Version != 3:
		return 0, fmt.Errorf("it is of qcow version %d, not 2 or 3; run %s", h.Version, convert)
	case h.BackingOffset != 0:
		return 0, errors.New("it refers to a backing file; merge the two with " + convert)
	case h.Incompatible&externalData != 0:
		return 0, errors.New("it refers to an external data file; merge the two with " + convert)
	case h.Encryption != 0:
		return 0, errors.New("it is encrypted; import a decrypted copy")
	case h.Incompatible&corrupt != 0:
		return 0, errors.New("it is marked as corrupt; run `qemu-img check -r all` on it")
	case h.Incompatible&^(dirty|compressionType|extendedL2) != 0:
		return 0, errors.New("it uses unknown qcow2 features; run " + convert)
	case h.DiskBytes > MaxDiskBytes:
		return 0, fmt.Errorf("its disk of %d GiB is too large; the limit is %d GiB", h.DiskBytes>>30, MaxDiskBytes>>30)
	case h.DiskBytes == 0 || h.ClusterBits < 9 || h.ClusterBits > 21 || h.L1Entries > maxL1Entries:
		return 0, errors.New("its header is damaged")
	}
	return int64(h.DiskBytes), nil
}
