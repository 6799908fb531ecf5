package localport

import (
	"io"
	"net"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"
)

func TestLoopbackPortsServeOnlyTheirUser(t *testing.T) {
	const sudoer, stranger = 60001, 60002
	t.Setenv("SUDO_UID", strconv.Itoa(sudoer))
	listener, err := Loopback(0)
	assert.NilError(t, err)
	defer listener.Close()
	listener.Accept(func(conn *net.TCPConn) {
		defer conn.Close()
		_, _ = io.WriteString(conn, "served")
	})
	for _, own := range listener {
		host, port, err := net.SplitHostPort(own.Addr().String())
		assert.NilError(t, err)
		for user, want := range map[uint32]string{0: "served", sudoer: "served", stranger: ""} {
			client := exec.CommandContext(t.Context(), "bash", "-c", `cat <"/dev/tcp/$0/$1"`, host, port)
			client.Dir, client.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
			got, err := client.Output()
			if client.ProcessState == nil {
				t.Fatalf("%v; run the tests as root, as `make test` does", err)
			}
			assert.Equal(t, string(got), want, "user %d at %s", user, host)
		}
	}
}
