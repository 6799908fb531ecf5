package smolvm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/backend"
	"github.com/rigs/rigs/shim/dirlock"
	"github.com/rigs/rigs/shim/pack"
)

// home is one machine's folder, and all the state that smolvm sees while it works
// on that machine. So it never meets the user's own machines or settings.
type home struct {
	installation
	dir string
	// lock is held for as long as the machine has an owner.
	lock *os.File
}

// name is the machine's, and the folder's.
func (h *home) name() string { return filepath.Base(h.dir) }

// alias is a link to the folder, short enough to start the path of a socket.
func (h *home) alias() string { return "/tmp/" + h.name() }

func (i *image) newHome() (*home, error) {
	// A sweep must not see the folder before its lock.
	turn, err := dirlock.Lock(i.stateDir, unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	h := &home{installation: i.installation, dir: filepath.Join(i.stateDir, "rigs-"+strings.ToLower(rand.Text()[:16]))}
	if err := os.Mkdir(h.dir, 0o700); err != nil {
		return nil, err
	}
	if h.lock, err = dirlock.Lock(h.dir, unix.LOCK_EX); err != nil {
		return nil, errors.Join(err, os.Remove(h.dir))
	}
	return h, nil
}

// furnish gives the machine its own copy of smolvm's system, since smolvm shares
// that folder with the guest for writing.
func (h *home) furnish(ctx context.Context) error {
	if err := os.Symlink(h.dir, h.alias()); err != nil {
		return err
	}
	flags := "-RP"
	if runtime.GOOS == "darwin" {
		flags += "c" // clones
	}
	return pack.Tool{Argv: []string{"cp", flags, h.root + "/.", filepath.Join(h.dir, rootName)}}.Run(ctx)
}

// command holds none of our environment, which may have secrets or settings of smolvm's.
func (h *home) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.alias(), rootVariable + "=" + filepath.Join(h.dir, rootName),
		// On Linux these confine the hypervisor, as under `smolvm serve`.
		"SMOLVM_SECCOMP=enforce", "SMOLVM_LANDLOCK=enforce",
	}
	return cmd
}

func (h *home) machine(ctx context.Context, verb string, args ...string) *exec.Cmd {
	return h.command(ctx, h.program, append([]string{"machine", verb, "--name", h.name()}, args...)...)
}

// run gives what a subcommand prints.
func (h *home) run(ctx context.Context, verb string, args ...string) (string, error) {
	var complaint backend.Console
	cmd := h.machine(ctx, verb, args...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("smolvm machine %s: %w: %s", verb, err, complaint.Summary())
	}
	return strings.TrimSpace(string(output)), nil
}

// ownsAlias is false after a restart of the host, when anyone may take the name.
func (h *home) ownsAlias() bool {
	var link unix.Stat_t
	return unix.Lstat(h.alias(), &link) == nil && int(link.Uid) == os.Geteuid()
}

func (h *home) remove() error {
	defer h.lock.Close()
	if h.ownsAlias() {
		_ = os.Remove(h.alias()) // The keeper may be first.
	}
	return os.RemoveAll(h.dir)
}

// sweep removes the machines that have no owner.
func (i *image) sweep() error {
	if err := os.MkdirAll(i.stateDir, 0o700); err != nil {
		return err
	}
	turn, err := dirlock.Lock(i.stateDir, unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer turn.Close()
	entries, err := os.ReadDir(i.stateDir)
	for _, entry := range entries {
		h := &home{installation: i.installation, dir: filepath.Join(i.stateDir, entry.Name())}
		var held error
		if h.lock, held = dirlock.Lock(h.dir, unix.LOCK_EX|unix.LOCK_NB); held != nil {
			continue
		}
		if h.ownsAlias() {
			// This fails for a machine that was never created.
			_, _ = h.run(context.Background(), "delete", "--force")
		}
		err = errors.Join(err, h.remove())
	}
	return err
}
