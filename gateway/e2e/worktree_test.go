package e2e

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/checkout"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	newRepository = `git init -q -b main; git config user.name Ada; git config user.email ada@rigs.example
		echo one >a; echo one >b; mkdir src; echo one >src/c; git add -A; git commit -qm first
		`
	// showFiles and showGit print all that a push should carry.
	showFiles = `find . -name .git -prune -o ! -type d -printf '%y %m %p %l\n' | sort
		find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r cksum
		`
	showGit = `git status --porcelain=2 --branch; git ls-files -t --stage; git for-each-ref refs/heads refs/tags refs/remotes
		git rev-list --branches; git diff --cached -U0; git fsck --no-dangling --no-progress 2>/dev/null
		`
	put = ` | curl -sS -T - -H "Authorization: Bearer $AGENT" $URL/v1/rigs/$ID/worktree`
)

// pair is a folder on this machine and a terminal.
type pair struct {
	*testing.T
	machine
	up  *stack.Up
	dir string
}

func newPair(t *testing.T, up *stack.Up, setUp string) *pair {
	p := &pair{T: t, up: up, dir: filepath.Join(t.TempDir(), "project")}
	p.machine = open(t, up.Admin, schema.OpenRequest{})
	assert.NilError(t, os.Mkdir(p.dir, 0o755))
	p.here(setUp)
	return p
}

// exit runs a script in the folder, with none of the user's git settings.
func (p *pair) exit(code int, script string) string {
	p.Helper()
	c := newCommand(p.T, "bash", "-ec", "umask 022\n"+script).with("RIG_DATA_DIR="+p.up.DataDir, "ID="+p.ID, "LC_ALL=C.UTF-8",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "XDG_CONFIG_HOME="+os.DevNull, "URL="+p.up.Credentials.URL, "AGENT="+p.up.Credentials.AgentToken)
	c.Dir = p.dir
	c.exits(p.T, code)
	return strings.TrimSpace(c.stdout + c.stderr)
}

func (p *pair) here(script string) string {
	p.Helper()
	return p.exit(0, script)
}

func (p *pair) there(script string) string {
	p.Helper()
	return p.run(p.T, "set -e\n"+script)
}

func (p *pair) push() string {
	p.Helper()
	return p.here("rig push $ID")
}

func (p *pair) want(got, want string) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("(-want +got):\n%s", diff)
	}
}

func (p *pair) wantSame(script string) {
	p.Helper()
	p.want(p.there(script), p.here(script))
}

func (p *pair) awaitTidy() {
	p.Helper()
	expect.Eventually(p.T, "failed pushes are cleared up", func() bool { return p.there("ls ~/.rigs") == "lock\npushed\nstate" })
}

// refused checks that a push names its conflicts and changes nothing.
func (p *pair) refused(conflicts ...string) {
	p.Helper()
	before := p.there(showFiles + showGit)
	expect.Text(p.T, p.exit(1, "rig push $ID"), conflicts...)
	p.want(p.there(showFiles+showGit), before)
}

func TestWorktrees(t *testing.T) {
	t.Parallel()
	up := stacktest.Up(t, binaries, t.TempDir(), stacktest.ContainerHost()...)
	for name, test := range map[string]func(*pair){
		"every kind of change": pushEveryChange, "secrets stay": keepSecrets, "submodules": pushSubmodules,
		"conflicts": refuseConflicts, "the loop": pullAndPushAgain, "plain tar": pushPlainTar, "control and grants": guardPush,
		"secrets in a plain tar": siftPlainTar, "encrypted files": keepEncrypted, "killed while applied": killPush, "a fresh index": trustIndex,
		"tracked secrets": keepFilledIn,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newPair(t, up, newRepository))
		})
	}
	// Each leaves its checkout in the folder "it".
	for name, setUp := range map[string]string{
		"linked":   newRepository + `git worktree add -q -b side it; cd it; echo two >a; git commit -qam side; echo three >b; git add b`,
		"detached": newRepository + `git clone -q . it; cd it; git checkout -q --detach; echo two >a`,
		"unborn":   `git init -q -b trunk it; cd it; echo one >a; git add a; echo one >b`,
		"shallow":  newRepository + `echo two >a; git commit -qam second; git clone -q --depth 1 file://$PWD it`,
		"partial":  newRepository + `echo two >a; git commit -qam second; git config uploadpack.allowFilter true; GIT_NO_LAZY_FETCH=0 git clone -q --filter=blob:none file://$PWD it`,
		"sparse":   newRepository + `git clone -q --sparse . it`,
		"sha256":   `mkdir it; cd it; export GIT_DEFAULT_HASH=sha256; ` + newRepository,
		"merging":  `mkdir it; cd it; ` + newRepository + `git checkout -qb side; echo two >a; git commit -qam side; git checkout -q main; echo three >a; git commit -qam main; ! git merge -q side`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, up, setUp)
			p.dir += "/it"
			for _, change := range []string{"", "echo new >new; git add new"} {
				p.here(change)
				p.push()
				p.wantSame(showFiles + strings.Replace(showGit, "=2", "", 1))
			}
			p.there("echo rig >made")
			p.want(p.here("rig pull $ID >/dev/null; git show rigs/$ID/worktree:made"), "rig")
		})
	}
	t.Run("no repository", func(t *testing.T) {
		p := newPair(t, up, `echo out >.gitignore; mkdir out src; touch out/x .env src/a b`)
		expect.Text(t, p.push(), "secrets: .env", "ignored: out/")
		p.here("rm b; rig push $ID")
		p.want(p.there("find . -type f | sort"), "./.gitignore\n./src/a")
		expect.Text(t, p.exit(1, "rig pull $ID"), "git init")
		p.want(p.here("git init -q; rig pull $ID >/dev/null; git ls-tree -r --name-only rigs/$ID/worktree"), ".gitignore\nsrc/a")
	})
	t.Run("a folder of a repository", func(t *testing.T) {
		p := newPair(t, up, newRepository+`echo '*.log' >.gitignore; touch src/x.log src/d`)
		expect.Text(t, p.here("rig push $ID src"), "the history of")
		p.want(p.there("ls -A"), "c\nd")
		p.here("cd src; rig push $ID")
		p.here("rm src/x.log")
		p.wantSame(showFiles + showGit)
	})
}

func TestWorktreeInAVirtualMachine(t *testing.T) {
	t.Parallel()
	p := newPair(t, shared, newRepository)
	p.push()
	p.there("echo two >a; git commit -qam second")
	p.want(p.here("rig pull $ID >/dev/null; git show rigs/$ID/heads/main:a"), "two")
}

func pushEveryChange(p *pair) {
	p.here(`echo x >gone; echo x >removed; mkdir folder; echo x >folder/x; echo x >file; git add -A; git commit -qm more; git tag -am v1 v1; git branch side
		echo staged >a; git add a; echo unstaged >>a; rm gone; git rm -q removed; chmod 755 b; ln -s /nowhere link; touch intent; git add -N intent
		for name in 'sp ace' $'new\nline' $'\xff\xfe' -dash '*' é☕ "$(printf %0200d 1)"; do echo x >"./$name"; done; git add ./-dash
		head -c 3000000 /dev/urandom >large; chmod 600 large`)
	const show = "{ " + showFiles + showGit + "} | cat -v"
	p.push()
	p.wantSame(show)
	p.want(p.there("pwd; git config user.name"), "/home/rig/work\nAda")
	expect.Text(p.T, p.push(), "0 written, 0 deleted", " kB sent")

	p.here(`rm -r folder file; echo x >folder; mkdir file; echo x >file/x; git add -A; git commit -qm swap; git branch -qD side; git branch side/x; echo two >src/c`)
	expect.Text(p.T, p.push(), "3 written, 2 deleted")
	p.wantSame(show)
	p.there("cd; rm -rf work")
	p.want(p.there("pwd"), "/home/rig")
	p.push()
	p.wantSame(show)
}

func keepSecrets(p *pair) {
	p.here(`echo SECRET >a; git stash -q; echo 'build/' >.gitignore; mkdir build .ssh ../outside; echo shape >.env.example
		for name in build/out .env src/.ENV.local server.pem .ssh/config .git/hooks/pre-commit ../outside/c; do echo SECRET >$name; done
		printf -- '-----BEGIN EC PRIVATE KEY-----\r\nSECRETSECRETSECRETSECRET\r\n' >deploy
		git remote add origin https://ada:SECRET@code.test/app.git; git remote add other 'https://code.test/app.git?token=SECRET'
		git config http.https://SECRET@code.test.extraheader 'Authorization: SECRET'; git config credential.helper '!echo SECRET'`)
	said := p.push()
	expect.Text(p.T, said, ".env, ", "src/.ENV.local", "server.pem", ".ssh/config", "deploy", "ignored: build/", "remote.origin.url", "stashes", "hook pre-commit", "credential.helper")
	if strings.Contains(said, "SECRET") {
		p.Errorf("it printed a secret:\n%s", said)
	}
	// A link in place of a tracked folder is not followed.
	p.here("rm -r src; ln -s ../outside src; rig push $ID")
	p.want(p.there(`grep -rl SECRET ~ || true; git cat-file --batch-all-objects --batch | grep -ac SECRET || true; git remote get-url origin; cat .env.example`),
		"0\nhttps://code.test/app.git\nshape")
}

func pushSubmodules(p *pair) {
	p.here(`mkdir ../library; (cd ../library; ` + newRepository + `)
		for name in lib unused; do git -c protocol.file.allow=always submodule -q add ../library $name; done; git commit -qm modules
		git submodule -q deinit unused; echo two >lib/a; echo SECRET >lib/.env; git -C lib config user.name Ada; git -C lib config user.email ada@rigs.example`)
	expect.Text(p.T, p.push(), "lib/.env")
	p.here("rm lib/.env")
	p.wantSame(showFiles + showGit + "git submodule status; cd lib\n" + showGit)
	p.here("git init -q mine; echo mine >mine/x; rig push $ID")
	p.there("cd lib; git commit -qam inner; cd ..; git commit -qam outer; echo rig >mine/x; git init -q made; git init -q made/deep; echo deep >made/deep/x")
	p.want(p.here("rig pull $ID >/dev/null; git -C lib show $(git rev-parse rigs/$ID/HEAD:lib):a"), "two")
	p.want(p.here("git diff --name-only rigs/$ID/{HEAD,worktree}; git -C mine show rigs/$ID/worktree:x"), "made/deep/x\nrig")
}

func refuseConflicts(p *pair) {
	p.push()
	p.there("echo rig >a; echo rig >made; touch b")
	p.here("touch a; echo two >b; rig push $ID")
	p.want(p.there("cat a b made"), "rig\ntwo\nrig")

	p.there("echo rig >src/c; echo rig >b; git add b; git show HEAD:b >b; mkdir /tmp/elsewhere; ln -s /tmp/elsewhere way")
	p.here("echo mine >a; echo mine >made; rm src/c; git add b; mkdir way; echo mine >way/x; echo mine >harmless")
	p.refused(`"a"`, `"made"`, `"src/c"`, `staged "b"`, `"way"`)
	p.here("rig push $ID --force")
	p.wantSame(showFiles + showGit)
	p.want(p.there("ls /tmp/elsewhere"), "")

	p.there("git commit -qm theirs")
	p.here("git commit -qm mine")
	p.refused(`ref "refs/heads/main"`)
	p.here("rig push $ID --force")
	p.wantSame(showFiles + showGit)
	expect.Text(p.T, p.there("git log -g --format=%s main"), "theirs")

	p.there("git checkout -qb theirs")
	p.here("git commit -qm again --allow-empty")
	p.refused(`ref "refs/heads/theirs"`)
}

func pullAndPushAgain(p *pair) {
	p.push()
	p.there(`git checkout -qb fix; echo two >a; echo two >added; echo two >brief; git rm -q b; git add -A; git commit -qm fix; git tag v2
		echo staged >src/c; git add src/c; echo unstaged >src/c; echo new >untracked`)
	const untouched = showFiles + showGit + "cksum .git/index .git/config .git/HEAD"
	mine, theirs := p.here("echo mine >mine\n"+untouched), p.there(showFiles+showGit)
	expect.Text(p.T, p.here("rig pull $ID"), "refs/rigs/"+p.ID+"/worktree")
	p.want(p.here(untouched), mine)
	p.want(p.there(showFiles+showGit), theirs)
	p.want(p.here("git show rigs/$ID/{heads/fix:a,tags/v2:added,index:src/c,worktree:src/c,worktree:untracked}"), "two\ntwo\nstaged\nunstaged\nnew")

	// What the rig committed and the user merged is no conflict, whatever followed.
	p.here("git merge -q rigs/$ID/HEAD; echo three >added; git checkout -q HEAD~ -- a b; git rm -q brief; git commit -qam review; rig push $ID")
	p.want(p.there("git status --porcelain --branch; cat a b added"), "## main\nMM src/c\n?? mine\n?? untracked\none\none\nthree")

	p.there("git branch -qD fix; git branch fix/more")
	p.want(p.here("rig pull $ID >/dev/null; git for-each-ref --format='%(subject)' refs/rigs/$ID/{gone,heads/fix}"), "fix\nreview")

	dangerous := `tree=$(printf '100644 blob %s\t.GIT\n' $(git rev-parse :a) | git mktree); git branch bad $(git commit-tree -m bad $tree)`
	before := p.here("find .git -type f | sort")
	p.there(dangerous)
	expect.Text(p.T, p.exit(1, "rig pull $ID"), "hasDotgit")
	p.want(p.here("find .git -type f | sort"), before)
}

func pushPlainTar(p *pair) {
	expect.Text(p.T, p.here("ln a hard; mkdir empty; tar -c . a"+put), `"path":"/home/rig/work"`)
	p.wantSame(showFiles + showGit + "ls")
	p.here("echo two >b")
	expect.Text(p.T, p.here("tar -c b a | head -c 1024"+put), "not a whole, uncompressed tar")
	expect.Text(p.T, p.here("tar -cz b"+put), "not a whole, uncompressed tar")
	expect.Text(p.T, p.here("{ tar -c b; tar -c a; }"+put), "goes on after")
	for words, headers := range map[string][]tar.Header{
		"leads out":       {{Name: "../x"}},
		"clashes":         {{Name: "l", Typeflag: tar.TypeSymlink, Linkname: "/tmp"}, {Name: "l/x"}},
		"is not a file":   {{Name: "pipe", Typeflag: tar.TypeFifo}},
		"no earlier file": {{Name: "h", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"at most 8 GiB":   {{Name: "huge", Size: 9 << 30}},
	} {
		var body bytes.Buffer
		archive := tar.NewWriter(&body)
		for _, header := range headers {
			assert.NilError(p.T, archive.WriteHeader(&header))
		}
		_ = archive.Close() // The huge one lacks its content.
		for _, query := range []schema.PushQuery{{}, {Unfiltered: true}} {
			_, err := p.api.Push(p.Context(), p.ID, query, bytes.NewReader(body.Bytes()))
			if err == nil || !strings.Contains(err.Error(), words) {
				p.Errorf("got %v, want %q", err, words)
			}
		}
	}
	p.awaitTidy()
	p.want(p.there("cat b"), "one")
	p.here("tar -c b" + put)
	p.want(p.there("cat a b; echo rig >b"), "one\ntwo")
	expect.Text(p.T, p.here("echo three >b; tar -c b"+put), "conflicts", `\"b\"`)
	expect.Text(p.T, p.here("tar -c b"+put+"?force=true"), `"written":1`)
}

func siftPlainTar(p *pair) {
	p.here(`echo SECRET >.env; ln .env same; git branch secrets; git remote add origin https://ada:SECRET@code.test/app.git
		printf -- '-----BEGIN EC PRIVATE KEY-----\nSECRETSECRETSECRETSECRET\n' >src/deploy; truncate -s 1M holes; echo end >>holes`)
	expect.Text(p.T, p.here("tar -cS --sort=name ."+put), `"secrets":[".env",".git/config","same","src/deploy"]`)
	p.want(p.there("grep -rl SECRET ~ || true; git show secrets:a"), "one")
	p.wantSame("cksum holes")
	p.here("tar -c .env" + put + "?unfiltered=true")
	p.want(p.there("cat .env"), "SECRET")
}

func keepFilledIn(p *pair) {
	p.here(`for name in .env src/.npmrc test.pem; do echo shape >$name; done; git add -A; git commit -qm shapes`)
	p.push()
	p.here(`git update-index --assume-unchanged src/.npmrc; for name in .env src/.npmrc new.key; do echo SECRET >$name; done; git add -N .`)
	expect.Text(p.T, p.push(), "secrets: ", ".env", "src/.npmrc", "new.key")
	p.want(p.there("grep -rl SECRET ~ || true; git status --porcelain; cat test.pem"), "shape")
	p.here("git add .env")
	p.push()
	p.want(p.there("cat .env; git status --porcelain"), "SECRET\nM  .env")
	p.here(`git rm -q --cached new.key; git commit -qm ours; git checkout -qb side HEAD~; echo theirs >.env; git commit -qm theirs .env; ! git merge -q main; echo FILLED >>.env`)
	expect.Text(p.T, p.exit(1, "rig push $ID 2>&1"), ".env may hold secrets, and is in a merge conflict")
}

func keepEncrypted(p *pair) {
	p.here(`git config filter.git-crypt.clean 'tr A-Z a-z'; echo 'vault filter=git-crypt' >.gitattributes; echo SECRET >vault; git add -A; git commit -qm vault`)
	expect.Text(p.T, p.push(), "secrets: vault")
	p.want(p.there("grep -rl SECRET ~ || true; git status --porcelain; git show :vault"), "secret")
	p.want(p.here("rig pull $ID >/dev/null; git diff rigs/$ID/{HEAD,worktree}"), "")
}

// killPush takes control while the rig's git holds the lock on its index.
func killPush(p *pair) {
	p.push()
	p.there(`mkdir -p ~/.local/bin; cat >~/.local/bin/git <<'END'
#!/bin/bash
[[ $* == *--index-info* ]] && exec < <(cat; sleep 600)
exec /usr/bin/git "$@"
END
chmod +x ~/.local/bin/git`)
	p.here("echo two >a; git rm -q b; git commit -qam second")
	local := expect.OK(checkout.Open(p.Context(), p.dir)).In(p.T)
	failure := make(chan error, 1)
	go func() {
		_, err := local.Push(p.Context(), p.up.Agent, p.ID, false)
		failure <- err
	}()
	expect.Eventually(p.T, "the index is locked", func() bool { return p.there("find .git -name index.lock") != "" })
	expect.OK(p.api.TakeControl(p.Context(), p.ID, schema.TakeRequest{})).In(p.T)
	expect.Code(p.T, <-failure, rig.ControlHeld)
	p.awaitTidy()
	p.there("rm ~/.local/bin/git")
	p.push()
	p.wantSame(showFiles + showGit)
}

// trustIndex asks with a command that reads no file, and so lists all that git is unsure of.
func trustIndex(p *pair) {
	p.here("ln -s a link; head -c 600000 /dev/zero >large; git add -A; echo two >b; rig push $ID")
	p.want(p.there("git diff-files --name-only"), "b")
	p.want(p.there("echo two >a; git diff-files --name-only"), "a\nb")
}

func guardPush(p *pair) {
	allowed := func() bool {
		return slices.Contains(expect.OK(p.api.Egress(p.Context(), p.ID)).In(p.T).Allow, "code.test:22")
	}
	p.here("git remote add origin git@code.test:team/app.git")
	if expect.Text(p.T, p.here("rig push $ID --token $AGENT"), "an agent cannot grant"); allowed() {
		p.Error("an agent granted its code host")
	}
	if expect.Text(p.T, p.push(), "may now reach code.test"); !allowed() {
		p.Error("the code host is not allowed")
	}
	expect.OK(p.api.TakeControl(p.Context(), p.ID, schema.TakeRequest{})).In(p.T)
	_, err := p.up.Agent.Push(p.Context(), p.ID, schema.PushQuery{}, bytes.NewReader(make([]byte, 8<<20)))
	expect.Code(p.T, err, rig.ControlHeld)
	var outcomes []string
	for _, entry := range p.settledLog(p.T) {
		if entry.Action == "push" {
			outcomes = append(outcomes, entry.Outcome)
		}
	}
	p.want(strings.Join(outcomes, " "), "ok ok control_held")
}
