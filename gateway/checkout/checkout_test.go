package checkout

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rigs/rigs/shim/worktree"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"https://code.test/a.git":             "https://code.test/a.git code.test",
		"https://TOKEN@code.test:8443/a.git":  "https://code.test:8443/a.git code.test:8443",
		"HTTPS://ada:TOKEN@code.test/a.git":   "https://code.test/a.git code.test",
		"https://ada:TO@KEN@code.test/a.git":  "https://code.test/a.git code.test",
		"https://ada:12/TOKEN@code.test/a":    "",
		"https://code.test/a.git?key=TOKEN":   "https://code.test/a.git code.test",
		"ssh://git:TOKEN@code.test:2222/a":    "ssh://git@code.test:2222/a code.test code.test:2222",
		"git@code.test:team/a.git":            "git@code.test:team/a.git code.test code.test:22",
		"ada:TOKEN@code.test:a.git":           "",
		"git://code.test/a.git":               "git://code.test/a.git code.test:9418",
		"helper::https://ada:TOKEN@code.test": "",
		"ext::ssh -p TOKEN code.test":         "",
		"../library":                          "../library",
	} {
		clean := withoutCredentials(address)
		hosts := codeHosts(worktree.Repository{Config: worktree.Table{"remote.only.url": clean}})
		if got := strings.Join(append([]string{clean}, hosts...), " "); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func shell(t *testing.T, dir, script string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return output
}

func TestBadBundlesChangeNothing(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	theirs, ours := t.TempDir(), t.TempDir()
	shell(t, theirs, "git init -q -b main; echo a >a; git add a; git -c user.name=A -c user.email=a@rigs.example commit -qm a")
	shell(t, ours, "git init -q")
	const (
		start  = "echo '# v3 git bundle'; id=$(git rev-parse HEAD);"
		main   = `printf '%s refs/heads/main\n\n' $id;`
		whole  = "echo $id | git pack-objects -q --revs --stdout"
		prefix = "refs/rigs/r/"
	)
	before := string(shell(t, ours, "find . -type f | sort"))
	for script, words := range map[string]string{
		"echo hello": "no git bundle",
		start + `printf '%s refs/heads/../../../heads/main\n\n' $id;` + whole: "bad ref",
		start + `printf '%s refs/replace/%s\n\n' $id $id;` + whole:            "bad ref",
		start + main + whole + " | head -c 100":                               "check the rig's objects",
		start + main + "echo $id | git pack-objects -q --stdout":              "check the rig's objects",
		start + main + "git pack-objects -q --stdout </dev/null":              "check the rig's objects",
		start + main + `printf 'PACK\0\0\0\2\377\377\377\377'`:                "at most 5000000 objects",
		start + `yes $id refs/heads/main | head -n 100001`:                    "at most 100000 refs",
	} {
		_, err := fetch(t.Context(), worktree.Git{Dir: ours}, bytes.NewReader(shell(t, theirs, script)), prefix)
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", script, err, words)
		}
	}
	if diff := cmp.Diff(before, string(shell(t, ours, "find . -type f | sort"))); diff != "" {
		t.Errorf("the repository changed:\n%s", diff)
	}
	if _, err := fetch(t.Context(), worktree.Git{Dir: ours}, bytes.NewReader(shell(t, theirs, start+main+whole)), prefix); err != nil {
		t.Fatal(err)
	}
	if got := string(shell(t, ours, "git show rigs/r/heads/main:a")); got != "a\n" {
		t.Errorf("a good bundle gave %q", got)
	}
}

func FuzzBundleHeader(f *testing.F) {
	f.Add("# v3 git bundle\n@object-format=sha1\n" + strings.Repeat("a", 40) + " refs/heads/main\n\n")
	f.Fuzz(func(t *testing.T, header string) {
		refs, _ := readHeader(bufio.NewReader(strings.NewReader(header)))
		for name, id := range refs {
			if !strings.HasPrefix(path.Join("rig", name), "rig/") || strings.HasPrefix(name, gone) || strings.ContainsRune(name+id, 0) {
				t.Errorf("took the ref %q at %q", name, id)
			}
		}
	})
}
