// Package soak looks for what a host leaks over many rigs' lives, and for what
// it breaks when its disk is full.
package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
)

var (
	prebuilt = flag.String("bin", "", "a folder with rig and rig-guest, in place of a build with the race detector")
	binaries stack.Binaries
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := runAll(m); err != nil {
		log.Fatal(err)
	}
}

func runAll(m *testing.M) error {
	if binaries = stack.Binaries(*prebuilt); binaries == "" {
		dir, err := os.MkdirTemp("", "rigs-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if binaries, err = stack.WithRace.Build(context.Background(), dir); err != nil {
			return err
		}
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

const (
	page   = 4096
	plenty = 16 << 30
)

// disk is a file system in memory, whose free room a test chooses.
type disk string

func newDisk(t *testing.T) disk { return mountDisk(t, stacktest.ShortDir(t)) }

func mountDisk(t *testing.T, dir string) disk {
	t.Helper()
	assert.NilError(t, os.MkdirAll(dir, 0o700))
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=700,size=", plenty)); err != nil {
		t.Fatalf("mount a disk: %v; run the tests as root, as `make test` does", err)
	}
	t.Cleanup(func() { assert.NilError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	// A size of zero would mean no limit.
	assert.NilError(t, os.WriteFile(filepath.Join(dir, ".ballast"), []byte{0}, 0o600))
	return disk(dir)
}

func (d disk) path(name string) string { return filepath.Join(string(d), name) }

// used includes the files that have no name.
func (d disk) used(t *testing.T) int64 {
	t.Helper()
	var stat unix.Statfs_t
	assert.NilError(t, unix.Statfs(string(d), &stat))
	return int64(stat.Blocks-stat.Bfree) * stat.Bsize
}

// leave shrinks or grows the disk until that many bytes are free.
func (d disk) leave(t *testing.T, bytes int64) {
	t.Helper()
	for {
		used := d.used(t)
		err := unix.Mount("", string(d), "", unix.MS_REMOUNT, fmt.Sprint("size=", used+bytes))
		if err == nil || d.used(t) == used {
			assert.NilError(t, err)
			return
		}
	}
}
