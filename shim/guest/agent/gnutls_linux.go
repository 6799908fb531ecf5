package agent

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"os"
)

// Each thread that has used GnuTLS has two ChaCha generators side by side, from
// malloc. Nothing outside the process can make them reseed, so they are found by
// the constant that starts each, and given new keys.
const (
	chachaConstant = "expand 32-byte k"
	chachaKeyBytes = 32
	generatorBytes = 88

	// A thread's heap starts on a multiple of this, and gives its size in its third word.
	threadHeapBytes = 64 << 20
	// maxHeapsBytes passes over the vast ranges that WebKit reserves for itself.
	maxHeapsBytes = 1 << 30
)

func rekeyGnuTLS(memory *os.File, m mapping) (err error) {
	if m.name == "[heap]" {
		return rekeyWithin(memory, m.start, m.end-m.start)
	}
	if m.name != "" || m.access != "rw-p" || m.end-m.start > maxHeapsBytes {
		return nil
	}
	for heap := (m.start + threadHeapBytes - 1) &^ (threadHeapBytes - 1); heap < m.end && err == nil; heap += threadHeapBytes {
		var word [8]byte
		_, err = memory.ReadAt(word[:], heap+2*int64(len(word)))
		if size := binary.NativeEndian.Uint64(word[:]); err == nil && size <= uint64(min(m.end-heap, threadHeapBytes)) {
			err = rekeyWithin(memory, heap, int64(size))
		}
	}
	return err
}

func rekeyWithin(memory *os.File, start, size int64) error {
	heap, constant, key := make([]byte, size), []byte(chachaConstant), make([]byte, chachaKeyBytes)
	_, err := memory.ReadAt(heap, start)
	for at := 0; err == nil; at += len(constant) {
		next := bytes.Index(heap[at:], constant)
		if next < 0 {
			break
		}
		if at += next; bytes.HasPrefix(heap[min(at+generatorBytes, len(heap)):], constant) {
			for generator := 0; generator < 2 && err == nil; generator++ {
				_, _ = rand.Read(key)
				_, err = memory.WriteAt(key, start+int64(at+generator*generatorBytes+len(constant)))
			}
		}
	}
	return err
}
