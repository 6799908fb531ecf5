// Package account lets the agent, which is root, act as the machine's user.
package account

import (
	"fmt"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/shim/guest"
)

// JoinGroups gives the agent the user's groups, which commands then inherit.
func JoinGroups() error {
	names, err := (&user.User{Username: guest.User, Gid: strconv.Itoa(guest.UID)}).GroupIds()
	if err != nil {
		return fmt.Errorf("list the groups of %s: %w", guest.User, err)
	}
	groups := make([]int, len(names))
	for i, name := range names {
		if groups[i], err = strconv.Atoi(name); err != nil {
			return fmt.Errorf("parse group: %w", err)
		}
	}
	if err := syscall.Setgroups(groups); err != nil {
		return fmt.Errorf("join groups: %w", err)
	}
	return nil
}

// Assume gives the calling goroutine the user's file permissions, until it
// calls restore.
func Assume() (restore func()) {
	runtime.LockOSThread()
	setFileIDs(guest.UID)
	return func() {
		setFileIDs(0)
		runtime.UnlockOSThread()
	}
}

// setFileIDs affects only this thread. The calls cannot fail for root.
func setFileIDs(id int) {
	_ = unix.Setfsgid(id)
	_ = unix.Setfsuid(id)
}

// Resolve makes a path absolute, as a shell in the working folder would. It leaves
// ".." for the kernel, since what that means depends on symbolic links.
func Resolve(path string) string {
	switch {
	case strings.HasPrefix(path, "/"):
		return path
	case path == "~" || strings.HasPrefix(path, "~/"):
		return guest.Home + path[1:]
	case path == "":
		return workingFolder()
	}
	return workingFolder() + "/" + strings.TrimPrefix(path, "./")
}

// workingFolder is the worktree while there is one, and otherwise the home folder.
func workingFolder() string {
	if syscall.Stat(guest.WorkingFolder+"/.", new(syscall.Stat_t)) == nil {
		return guest.Worktree
	}
	return guest.Home
}
