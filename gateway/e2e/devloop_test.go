package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	vitePort   = 5173
	appModules = 300
)

// newApp commits a page that adds up its modules, and whose heading can be hot reloaded.
func newApp(t *testing.T, remote string) (dir string, git func(args ...string) string) {
	dir = t.TempDir()
	files := map[string]string{
		".gitignore":   "node_modules\n",
		"package.json": `{"type": "module"}`,
		"index.html":   `<!doctype html><link rel=icon href=data:,><h1></h1><p></p><script type=module src=/main.js></script>`,
		"heading.js":   `document.querySelector("h1").textContent = "first draft"; import.meta.hot.accept();`,
		"main.js":      `import "./heading.js"; let sum = 0;`,
	}
	for i := range appModules {
		files[fmt.Sprintf("part%d.js", i)] = "export default 1;"
		files["main.js"] += fmt.Sprintf("import part%d from './part%[1]d.js'; sum += part%[1]d;\n", i)
	}
	files["main.js"] += `document.querySelector("p").textContent = sum + " modules";`
	for name, text := range files {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	git = func(args ...string) string {
		return strings.TrimSpace(newCommand(t, "git", append([]string{"-C", dir}, args...)...).exits(t, 0).stdout)
	}
	git("init", "--initial-branch", "main")
	git("config", "user.name", "Ada")
	git("config", "user.email", "ada@forge.test")
	git("remote", "add", "origin", remote)
	git("add", ".")
	git("commit", "--no-gpg-sign", "--message", "Start")
	return dir, git
}

func serveTar(args ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		tar := exec.CommandContext(r.Context(), "tar", append([]string{"--create"}, args...)...)
		if tar.Stdout = w; tar.Run() != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

// nodeSite offers this machine's Node, with what it loads, to installNode.
func nodeSite(t *testing.T) *http.ServeMux {
	node := strings.TrimSpace(newCommand(t, "node", "--print", "process.execPath").exits(t, 0).stdout)
	loaded := regexp.MustCompile(`/\S+`).FindAllString(newCommand(t, "ldd", node).exits(t, 0).stdout, -1)
	// Debian's Node keeps some of its own modules apart.
	for _, name := range []string{"acorn", "acorn-walk", "cjs-module-lexer", "minimatch", "undici"} {
		loaded = append(loaded, expect.OK(filepath.Glob("/usr/share/nodejs/"+name)).In(t)...)
	}
	site := http.NewServeMux()
	site.HandleFunc("/node", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, node) })
	site.Handle("/system", serveTar(append([]string{"--dereference"}, loaded...)...))
	return site
}

func installNode(t *testing.T, terminal machine, from string) {
	terminal.run(t, fmt.Sprintf(`set -eo pipefail
		curl -fsS http://%[1]s/node | sudo install /dev/stdin /usr/local/bin/node
		curl -fsS http://%[1]s/system | sudo tar -x --skip-old-files --keep-directory-symlink --no-same-owner -C /`, from))
}

// serveVite offers Node, and the Vite of the lock file.
func serveVite(t *testing.T) *server {
	const project = "testdata/vite"
	if _, err := os.Stat(project + "/node_modules/vite"); err != nil {
		t.Fatalf("%v; `make test` installs it, as does `npm ci` in gateway/e2e/%s", err, project)
	}
	site := nodeSite(t)
	site.Handle("/modules", serveTar("--directory", project, "node_modules"))
	return serve(t, "127.0.0.1:0", site, nil)
}

func startVite(t *testing.T, terminal machine, from string) {
	installNode(t, terminal, from)
	terminal.run(t, "set -o pipefail; curl -fsS http://"+from+"/modules | tar -x -C ~")
	terminal.startServer(t, vitePort, fmt.Sprint("~/node_modules/.bin/vite --host ::1 --strictPort --port ", vitePort))
}

// TestDevelopmentLoop takes code in, checks it in every engine, and gets a commit out.
func TestDevelopmentLoop(t *testing.T) {
	t.Parallel()
	forge := newForge(t)
	forge.dns.SetA("tools.test", granted)
	tools := at("tools.test", serveVite(t))
	up := startUp(t, t.TempDir(), append(forge.flags(), "--allow-backend", "runc")...)
	expect.OK(up.Admin.PutSecret(t.Context(), forge.secret())).In(t)
	terminal := open(t, up.Admin, schema.OpenRequest{Backend: "runc", Secrets: []string{"forge"}, Egress: &schema.Egress{Allow: []string{forge.host, tools}}})
	terminal.api = up.Agent

	dir, git := newApp(t, forge.url)
	before := git("rev-parse", "HEAD")
	rigCLI(t, "push", "--data-dir", up.DataDir, terminal.ID, dir).exits(t, 0)
	startVite(t, terminal, tools)
	terminal.setDomain(t, vitePort, "app.test")

	var browsers []machine
	for _, engine := range []rig.Engine{rig.Chromium, rig.Firefox, rig.WebKit} {
		browser := terminal.browserBeside(t, engine)
		browser.visit(t, fmt.Sprintf("http://localhost:%d/package.json", vitePort))
		started := time.Now()
		browser.visit(t, "https://app.test")
		browser.awaitText(t, fmt.Sprint(appModules, " modules"))
		t.Logf("%s loaded %d modules in %v", engine, appModules, time.Since(started))
		browser.wantValue(t, "window.sameDocument = isSecureContext && !!crypto.subtle", "true")
		// An edit made before Vite's socket opens would be missed.
		expect.Eventually(t, "the page is connected to Vite", func() bool {
			return strings.Contains(expect.OK(browser.act(t, "extract", map[string]any{"kind": "console"})).In(t).Text, "[vite] connected")
		})
		browsers = append(browsers, browser)
	}

	terminal.run(t, "sed -i 's/first draft/hot reloaded/' heading.js")
	for _, browser := range browsers {
		browser.awaitText(t, "hot reloaded")
		browser.wantValue(t, "window.sameDocument", "true")
	}

	commit := terminal.run(t, "git commit -qam 'Finish the heading' && git push -q origin main && git rev-parse HEAD")
	expect.Same(t, forge.git(t, "rev-parse", "main"), commit)
	rigCLI(t, "pull", "--data-dir", up.DataDir, terminal.ID, dir).exits(t, 0)
	expect.Same(t, git("rev-parse", "refs/rigs/"+terminal.ID+"/heads/main"), commit)
	expect.Text(t, git("show", commit+":heading.js"), "hot reloaded")
	expect.Same(t, git("rev-parse", "HEAD")+git("status", "--porcelain"), before)
	forge.wantTokenHidden(t, up, terminal)
}
