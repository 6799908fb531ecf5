package checkout

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rigs/rigs/shim/worktree"
)

func TestOnlyTrueLFSObjectsAreKept(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	const name = "id=$(echo content | sha256sum | cut -c-64);"
	ours := t.TempDir()
	tip := shell(t, ours, name+`git init -q
		point() { printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' $1 $2; }
		point $id 8 >small; point $(printf %064d 1) 9000000000 >huge; git add -A
		git update-ref refs/rigs/r/HEAD $(git -c user.name=A -c user.email=a@rigs.example commit-tree -m a $(git write-tree))
		git rev-parse rigs/r/HEAD`)
	for _, test := range []struct{ sends, words, kept string }{
		{sends: "tar -c -T /dev/null"},
		{sends: "echo altered >$id; tar -c $id"},
		{sends: "echo content and more >$id; tar -c $id"},
		{sends: "ln -s /dev/zero $id; tar -c $id"},
		{sends: "echo content >$id; tar -c $id | head -c 515", words: "not a whole"},
		{sends: "echo content >a; tar -cP --transform=s,a,../../config, a", words: "not asked for"},
		{sends: "echo altered >$id; tar -c --hard-dereference $id $id", words: "not asked for"},
		{sends: "echo content >$id; tar -c $id", kept: "content\n"},
	} {
		lfs := lfsPull{download: func(_ context.Context, ids []string) (io.ReadCloser, error) {
			if len(ids) != 1 {
				t.Errorf("asked for %q, not just the one within the limit", ids)
			}
			return io.NopCloser(bytes.NewReader(shell(t, t.TempDir(), name+test.sends))), nil
		}}
		err := lfs.run(t.Context(), worktree.Git{Dir: ours}, strings.Fields(string(tip)))
		if (err == nil) != (test.words == "") || err != nil && !strings.Contains(err.Error(), test.words) {
			t.Errorf("%s: got %v, want %q", test.sends, err, test.words)
		}
		kept := string(shell(t, ours, "find .git/lfs ! -type d -exec cat {} +"))
		if kept != test.kept || (len(lfs.missing()) == 2) != (kept == "") {
			t.Errorf("%s: kept %q, and misses %q", test.sends, kept, lfs.missing())
		}
	}
}
