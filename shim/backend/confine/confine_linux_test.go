package confine_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/backend/confine"
)

// Each script works when it is not confined, so its failure is the sandbox's doing.
func TestAConfinedProgramReachesOnlyItsDescriptors(t *testing.T) {
	dir := t.TempDir()
	shared := filepath.Join(dir, "shared")
	if err := os.WriteFile(shared, []byte("data"), 0o666); err != nil {
		t.Fatal(err)
	}
	// Open to all, so that leaving root is not what stops the program.
	for path, mode := range map[string]os.FileMode{filepath.Dir(dir): 0o755, dir: 0o777, shared: 0o666} {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	run := func(cmd *exec.Cmd) (string, error) {
		readOnly, err := os.Open(shared)
		if err != nil {
			t.Fatal(err)
		}
		defer readOnly.Close()
		own, err := os.CreateTemp(dir, "own")
		if err != nil {
			t.Fatal(err)
		}
		defer own.Close()
		cmd.ExtraFiles = []*os.File{readOnly, own}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	confined := func(script string) (string, error) {
		return run(confine.Command(confine.Policy{MaxFileBytes: 1024}, "/bin/bash", "--norc", "-c", script))
	}

	if output, err := confined(`echo $EUID; cat <&3; echo fine >&4`); err != nil || strings.HasPrefix(output, "0\n") || !strings.HasSuffix(output, "data") {
		t.Fatalf("got %q, %v; want a user other than root, and working descriptors", output, err)
	}
	for name, script := range map[string]string{
		"read a file":            "cat " + shared,
		"make a file":            "echo >" + dir + "/new",
		"reopen for writing":     "echo more >>/proc/self/fd/3",
		"change a file's times":  "touch -c " + shared,
		"write past the cap":     "head -c 2048 /dev/zero >&4",
		"open a socket":          fmt.Sprintf("exec 5<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port),
		"signal another process": "kill -0 $PPID",
	} {
		if output, err := run(exec.Command("/bin/bash", "-c", script)); err != nil {
			t.Errorf("cannot %s even unconfined: %v: %s", name, err, output)
		}
		if _, err := confined(script); err == nil {
			t.Errorf("a confined program could %s", name)
		}
	}
}
