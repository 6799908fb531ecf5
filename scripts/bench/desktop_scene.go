package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const desktopPatience = time.Minute

// sceneScript opens an X client that records clicks, and an editor on a long
// text with the caret among blank lines at its top.
const sceneScript = `
{ yes '' | head -20; fmt -w 150 /usr/share/common-licenses/GPL-3; } >text$DISPLAY
stdbuf -oL xev -geometry 600x400+100+100 -event button >clicks$DISPLAY &
XDG_CONFIG_HOME=$(mktemp -d) exec mousepad --disable-server --line 10 ~/text$DISPLAY`

// desk is an X display in a desktop rig. Peers are the host's programs, run in
// the rig's network and IPC namespaces as its user. So they have the same desktop
// as Rigs, shared memory with its X server, and nothing of ours in their path.
type desk struct {
	api     *client.Client
	id      string
	display string
	// home is the user's folder, as the host sees it.
	home string
	user *syscall.Credential
	// scratch is a folder of the host's that the user can write.
	scratch string
	// jobs run on a thread that is in those namespaces.
	jobs chan func()
}

// withDesks runs work on two desktop rigs on runc, one for Rigs and one for its peers.
func (b *bench) withDesks(ctx context.Context, work func(ours, theirs desk) error) error {
	for _, program := range []string{"xdotool", "scrot", "x11vnc", "Xtigervnc"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w; `make bench` installs it", err)
		}
	}
	scratch, err := os.MkdirTemp("", "rigs-peers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		var desks [2]desk
		var managers []stack.Process
		for i := range desks {
			opened, err := up.Admin.OpenReady(ctx, schema.OpenRequest{Surface: rig.SurfaceComputer, Backend: "runc"}, func(string) {})
			if err != nil {
				return err
			}
			processes, err := up.Descendants()
			found := slices.IndexFunc(processes, func(p stack.Process) bool { return p.Name == "xfwm4" && !slices.Contains(managers, p) })
			if found < 0 {
				return errors.Join(errors.New("the rig has no window manager"), err)
			}
			managers = append(managers, processes[found])
			proc := fmt.Sprint("/proc/", processes[found].PID)
			desks[i] = desk{api: up.Admin, id: opened.ID, display: ":0", home: proc + "/root/home/rig/", user: new(syscall.Credential), scratch: scratch, jobs: make(chan func())}
			defer close(desks[i].jobs)
			if err := desks[i].join(proc); err != nil {
				return err
			}
			if err := desks[i].setScene(ctx, ""); err != nil {
				return err
			}
		}
		return work(desks[0], desks[1])
	})
}

func (d desk) join(proc string) error {
	var home unix.Stat_t
	if err := unix.Stat(d.home, &home); err != nil {
		return os.NewSyscallError("stat", err)
	}
	*d.user = syscall.Credential{Uid: home.Uid, Gid: home.Gid}
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		for job := range d.jobs {
			job()
		}
	}()
	enter := func(kind string) error {
		namespace, err := os.Open(proc + "/ns/" + kind)
		if err != nil {
			return err
		}
		defer namespace.Close()
		return os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), 0))
	}
	return d.inside(func() error {
		return errors.Join(enter("net"), enter("ipc"), os.Chown(d.scratch, int(home.Uid), int(home.Gid)))
	})
}

func (d desk) inside(job func() error) error {
	done := make(chan error)
	d.jobs <- func() { done <- job() }
	return <-done
}

func (d desk) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"DISPLAY=" + d.display, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	cmd.Dir, cmd.SysProcAttr = d.scratch, &syscall.SysProcAttr{Credential: d.user, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (d desk) run(ctx context.Context, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, desktopPatience)
	defer cancel()
	return d.inside(func() error {
		if output, err := d.command(ctx, program, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s %.100q: %w: %s", program, args, err, output)
		}
		return nil
	})
}

func (d desk) act(ctx context.Context, verb string, args object) (rig.Result, error) {
	return d.api.Act(ctx, d.id, client.Action{Verb: verb, Args: args}, nil)
}

// setScene runs prelude and sceneScript from a terminal on the rig's own display,
// and leaves the editor in front, filling the screen.
func (d desk) setScene(ctx context.Context, prelude string) error {
	own := d
	own.display = ":0"
	if _, err := d.act(ctx, "key", object{"text": "ctrl+alt+t"}); err != nil {
		return err
	}
	if err := own.raise(ctx, "Terminal"); err != nil {
		return err
	}
	line := fmt.Sprintf("DISPLAY=%s nohup setsid -f sh -c \"%s\" >/dev/null; sleep 0.2; exit\n", d.display, strings.ReplaceAll(prelude+sceneScript, "$", `\$`))
	if _, err := d.act(ctx, "type", object{"text": line}); err != nil {
		return err
	}
	if err := d.raise(ctx, "Event Tester"); err != nil {
		return err
	}
	return d.raise(ctx, "Mousepad", "windowmove", "0", "0", "windowsize", "1270", "740", "mousemove", fmt.Sprint(pointerX), fmt.Sprint(pointerY))
}

// raise waits for a window and gives it the focus. More commands of xdotool may follow.
func (d desk) raise(ctx context.Context, title string, more ...string) error {
	// It fails if some window closes while it looks.
	return until(ctx, func() error {
		return d.run(ctx, "xdotool", append([]string{"search", "--onlyvisible", "--name", title, "windowactivate", "--sync"}, more...)...)
	}, 100*time.Millisecond)
}

// awaitFile waits until a file of this display's scene is as wanted.
func (d desk) awaitFile(ctx context.Context, name string, wanted func(content string) bool) error {
	return until(ctx, func() error {
		content, err := os.ReadFile(d.home + name + d.display)
		if err == nil && !wanted(string(content)) {
			err = fmt.Errorf("the file of %s is not as it should be, and ends %q", name, content[max(0, len(content)-1200):])
		}
		return err
	}, time.Millisecond)
}

// until repeats try until it succeeds, or patience is out.
func until(ctx context.Context, try func() error, interval time.Duration) error {
	for start := time.Now(); ; time.Sleep(interval) {
		if err := try(); err == nil || ctx.Err() != nil || time.Since(start) > desktopPatience {
			return err
		}
	}
}
