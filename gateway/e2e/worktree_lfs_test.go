package e2e

import (
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
)

// showLFS prints the content of each Git LFS object that is where its SHA-256 says.
const showLFS = `find .git/lfs -type f -exec sha256sum {} + | sed -nE 's,^((..)(..).*)  (.git/lfs/objects/\2/\3/\1)$,\4,p' | xargs cat | sort -n`

func TestPullBringsLFSObjects(t *testing.T) {
	t.Parallel()
	up := stacktest.Up(t, binaries, t.TempDir(), stacktest.ContainerHost()...)
	t.Run("a linked worktree", func(t *testing.T) { pullLFS(newPair(t, up, newRepository)) })
	t.Run("no repository", func(t *testing.T) { pullLooseLFS(newPair(t, up, newRepository)) })
}

func pullLFS(p *pair) {
	p.here("git worktree add -q ../linked; cd ../linked; rig push $ID")
	p.there(`git lfs track '*.bin'; for n in $(seq 120); do echo $n >$n.bin; done; git add -A; git commit -qm many
		echo 121 >1.bin; git commit -qam again; echo 122 >2.bin; git add 2.bin; echo 123 >2.bin; echo 124 >new.bin
		echo elsewhere | git lfs pointer --file=/dev/stdin >absent.bin`)
	const pull = "cd ../linked; rig pull $ID"
	expect.Text(p.T, p.here(pull), "objects brought: 124", "NOT brought: 1.")
	p.want(p.here(showLFS), p.here("seq 124"))
	expect.Text(p.T, p.here("git show rigs/$ID/worktree:new.bin"), "oid sha256:")
	expect.Text(p.T, p.here("rm $(grep -rlx 7 .git/lfs); "+pull), "objects brought: 1\n")
	expect.Text(p.T, p.here(`curl -sS -H "Authorization: Bearer $AGENT" "$URL/v1/rigs/$ID/worktree/lfs?object=../config"`), "SHA-256")
}

func pullLooseLFS(p *pair) {
	p.here("rm -rf .git; rig push $ID; git init -q")
	p.there("echo '*.bin filter=lfs' >.gitattributes; echo 1 >new.bin")
	p.want(p.here("rig pull $ID >/dev/null; "+showLFS), "1")
}
