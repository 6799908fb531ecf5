package machine_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
)

var (
	size      = rig.Model{Kind: rig.Terminal}.Defaults().Size
	terminals = sync.OnceValues(func() (*machine.Template, error) {
		return machinetest.Template(machinetest.QEMU, terminal.Surface{}, size)
	})
)

func sh(t *testing.T, m *machine.Machine, line string) string {
	t.Helper()
	result, err := m.Guest.Exec(t.Context(), guest.Command{Argv: guest.Bash(line), Timeout: 2 * time.Minute}, nil)
	if err != nil || result.Code != 0 {
		t.Fatalf("%s: %v, exit code %d: %s", line, err, result.Code, result.Stderr)
	}
	return strings.TrimSpace(string(result.Stdout))
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	deadline, tick := time.After(2*time.Minute), time.Tick(50*time.Millisecond)
	for !condition() {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		case <-tick:
		}
	}
}

func expectRightClock(t *testing.T, m *machine.Machine) {
	t.Helper()
	before := time.Now().Unix()
	got, _ := strconv.ParseInt(sh(t, m, "echo $EPOCHSECONDS"), 10, 64)
	if after := time.Now().Unix(); got < before-2 || got > after+2 {
		t.Errorf("the guest's clock reads %d, the host's %d to %d", got, before, after)
	}
}

func TestClonesAreEachTheirOwn(t *testing.T) {
	a, b := machinetest.Start(t, terminals), machinetest.Start(t, terminals)
	for _, line := range []string{
		"head -c 16 /dev/urandom | xxd -p",
		"python3 -c 'import os; print(os.getrandom(16).hex())'",
		"hostname",
		"cat /etc/machine-id",
		"cat /proc/sys/kernel/random/boot_id",
	} {
		if got := sh(t, a, line); got == sh(t, b, line) {
			t.Errorf("%s gives %q in both clones", line, got)
		}
	}
	expectRightClock(t, a)
	sh(t, a, "echo mine >note; sudo rm /usr/bin/jq; sync")
	sh(t, b, "test ! -e note && jq --version")
}

func TestFreedMemoryGoesBackToTheHost(t *testing.T) {
	m := machinetest.Start(t, terminals)
	resident := func() uint64 {
		bytes, err := m.Memory()
		if err != nil {
			t.Fatal(err)
		}
		return bytes >> 20
	}
	sh(t, m, "head -c 200M /dev/zero >/dev/shm/hog")
	full := resident()
	sh(t, m, "rm /dev/shm/hog")
	eventually(t, "the host has most of it back", func() bool { return resident() < full-150 })

	// The pages that were dropped, and the disk, are as usable as before.
	sh(t, m, `set -e; for file in /dev/shm/data data; do
		yes 0123456789 | head -c 40M >$file; head -c 8M /dev/zero >>$file; done
		sync; echo 3 | sudo tee /proc/sys/vm/drop_caches; cmp /dev/shm/data data`)
}
