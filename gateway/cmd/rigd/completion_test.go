package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// TestMain is rig itself when a shell runs it under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "rig" {
		main()
	}
	m.Run()
}

func TestCompletionInRealShells(t *testing.T) {
	terminal := `{"id":"rig-abc","surface":"computer","exec":true,"phase":"ready"}`
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/rigs" {
			fmt.Fprintf(w, `{"rigs":[%s,{"id":"rig-$(false)"}]}`, terminal)
		} else {
			fmt.Fprint(w, terminal)
		}
	}))
	t.Cleanup(gateway.Close)
	home := t.TempDir()
	self, _ := os.Executable()
	if err := os.Symlink(self, filepath.Join(home, "rig")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "some-file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	remote := "--url " + gateway.URL + " --token=t"
	// Each line is typed with a tab for ¶, and must come out as the other.
	lines := [][2]string{
		{"rig snapsh¶sa¶", "rig snapshot save"},
		{"rig open --eng¶fir¶brow¶", "rig open --engine firefox browser"},
		{"rig ls -a --phase=pa¶", "rig ls -a --phase=parked"},
		{"rig completion z¶", "rig completion zsh"},
		{"rig close " + remote + " x r¶", "rig close " + remote + " x rig-abc"},
		{"rig act " + remote + " ¶wri¶text='a b' pa¶p", "rig act " + remote + " rig-abc write_file text=a b path=p"},
		{"rig exec -- cat some-¶", "rig exec -- cat some-file"},
	}
	for shell, start := range map[string]struct{ flags, load string }{
		"bash": {"--norc", `eval "$(rig completion bash)"`},
		"zsh":  {"-f", `bindkey -e; autoload compinit; compinit -u -D; eval "$(rig completion zsh)"`},
		"fish": {"--no-config", `rig completion fish | source`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), shell, start.flags, "-i")
			cmd.Dir, cmd.Env = home, []string{"HOME=" + t.TempDir(), "TERM=xterm", "PATH=" + home + ":" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
			tty, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 300, Rows: 50})
			if err != nil {
				t.Fatalf("%v; run: make setup", err)
			}
			t.Cleanup(func() { _, _ = tty.Close(), cmd.Wait() })
			go io.Copy(io.Discard, tty) //nolint:errcheck // It ends when the shell does.
			out := filepath.Join(t.TempDir(), "line")
			enter := func(keys string) string {
				fmt.Fprintf(tty, "%s > %s\r", keys, out)
				for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
					if line, _ := os.ReadFile(out); len(line) > 0 && os.Remove(out) == nil {
						return strings.TrimSpace(string(line))
					}
				}
				t.Fatalf("the shell did not run %q", keys)
				return ""
			}
			enter(start.load + "; echo loaded")
			for _, line := range lines {
				// Ctrl-A and Ctrl-E put echo before the line.
				if got := enter(strings.ReplaceAll(line[0], "¶", "\t") + "\x01echo \x05"); got != line[1] {
					t.Errorf("%s gave %q, want %q", line[0], got, line[1])
				}
			}
		})
	}
}
