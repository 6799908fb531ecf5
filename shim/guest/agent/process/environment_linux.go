package process

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent/account"
	"github.com/rigs/rigs/shim/rig"
)

const shell = "/bin/bash"

var usualEnv = rig.Env{
	"HOME":    guest.Home,
	"USER":    guest.User,
	"LOGNAME": guest.User,
	"SHELL":   shell,
	"LANG":    "C.UTF-8",
	"PATH":    guest.Home + "/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	// Vite refuses a Host header that it has not been told of.
	"__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS": ".test",
}

// environ lays each set of variables over the usual ones and those before it.
func environ(layers ...rig.Env) []string {
	env := maps.Clone(usualEnv)
	for _, layer := range layers {
		maps.Copy(env, layer)
	}
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

var errNotOnPath = errors.New("command not found")

// findProgram searches the command's own PATH, which exec.LookPath cannot.
func findProgram(name, dir string, env rig.Env) (string, error) {
	if strings.Contains(name, "/") {
		if strings.HasPrefix(name, "~/") {
			name = account.Resolve(name)
		}
		return name, nil
	}
	folders, ok := env["PATH"]
	if !ok {
		folders = usualEnv["PATH"]
	}
	for folder := range strings.SplitSeq(folders, ":") {
		path := folder + "/" + name
		if !strings.HasPrefix(folder, "/") {
			path = dir + "/" + path
		}
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG && stat.Mode&0o111 != 0 {
			return path, nil
		}
	}
	return "", errNotOnPath
}

// explain turns a failed start into the exit code and message that a shell
// would give, or into an error if the program is not at fault.
func explain(cause error, name, dir string) (code int, message string, err error) {
	defer account.Assume()()
	if err := syscall.Stat(dir+"/.", new(syscall.Stat_t)); err != nil {
		return 0, "", rig.FieldError("cwd", "%s cannot be entered: %v", dir, err)
	}
	message = fmt.Sprintf("%s: %v\n", name, cause)
	if errors.Is(cause, errNotOnPath) {
		return 127, message, nil
	}
	errno, _ := cause.(syscall.Errno) //nolint:errorlint // a wrapped one comes from the cgroup or a pipe, not the program
	switch errno {
	case syscall.ENOENT:
		return 127, message, nil
	case syscall.EACCES, syscall.ENOEXEC, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.ETXTBSY, syscall.E2BIG:
		return 126, message, nil
	case syscall.EAGAIN, syscall.ENOMEM:
		return 0, "", fmt.Errorf("start %s: the machine is out of processes or memory; end some with process_kill", name)
	}
	return 0, "", fmt.Errorf("start %s: %w", name, cause)
}
