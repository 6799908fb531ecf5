package machine_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rigs/rigs/egressdns"
	"github.com/rigs/rigs/egressdns/dnstest"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/terminal"
)

// greeting is a terminal whose kit is the fixture mirror's one package, and one that it lacks.
type greeting struct{ terminal.Surface }

func (greeting) Recipe() pack.Recipe {
	return pack.Recipe{Revision: "greeting-v1", Packages: []string{"greeter", "absent"}, Script: "greeter >/etc/greeting"}
}

// startMirror serves the package greeter, and gives the port. While it is
// installed, the package notes which of two names it can reach on that port.
func startMirror(t *testing.T) string {
	t.Helper()
	source, served := t.TempDir(), t.TempDir()
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(served)))
	mux.HandleFunc("/down/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	mirror := httptest.NewServer(mux)
	t.Cleanup(mirror.Close)
	port := mirror.URL[strings.LastIndex(mirror.URL, ":")+1:]
	write := func(dir, name, content string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	const control = "Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: Rigs\nDescription: greets\n"
	write(source, "DEBIAN/control", control)
	write(source, "DEBIAN/postinst", "#!/bin/bash\nfor name in mirror.test other.test; do (: <>/dev/tcp/$name/"+port+") && echo $name; done >/etc/reached\ntrue\n")
	write(source, "usr/bin/greeter", "#!/bin/sh\necho hello\n")
	if output, err := exec.CommandContext(t.Context(), "dpkg-deb", "--build", source, filepath.Join(served, "greeter.deb")).CombinedOutput(); err != nil {
		t.Fatalf("dpkg-deb, from the package dpkg: %v\n%s", err, output)
	}
	deb, err := os.ReadFile(filepath.Join(served, "greeter.deb"))
	if err != nil {
		t.Fatal(err)
	}
	write(served, "Packages", fmt.Sprintf("%sFilename: greeter.deb\nSize: %d\nSHA256: %x\n", control, len(deb), sha256.Sum256(deb)))
	return port
}

func TestARegistryImageIsWarmedFromItsMirrorAlone(t *testing.T) {
	port, registry, dns := startMirror(t), ocitest.Start(t), dnstest.Start(t)
	for _, name := range []string{"mirror.test", "other.test"} {
		dns.SetA(name, netip.MustParseAddr("127.0.0.1"))
	}
	debian := ocitest.MinimalLayer(t)
	listing := func(addresses ...string) []byte {
		var list strings.Builder
		for _, address := range addresses {
			fmt.Fprintf(&list, "deb [trusted=yes] http://%s ./\n", strings.Replace(address, "PORT", port, 1))
		}
		return ocitest.Layer(t, ocitest.File("etc/apt/sources.list", list.String()), ocitest.File("etc/apt/apt.conf.d/quick", `Acquire::Retries::Delay "false";`))
	}
	sources := listing("mirror.test:PORT")
	b, err := machinetest.Runc()
	if err != nil {
		t.Fatal(err)
	}
	packs := pack.NewStore(t.TempDir())
	guard := egressdns.NewGuard(egressdns.Config{Resolver: dns.Addr(), AllowCIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	var steps []string
	build := func(workspace, reference string) (*machine.Template, error) {
		base := &pack.Base{Reference: reference, Workspace: workspace, Needs: []string{"greeter"}, Mirrors: []string{"mirror.test:" + port}}
		spec := machine.Spec{Surface: greeting{}, Backend: b, Size: rig.Size{MemoryMB: 512, VCPUs: 2, DiskMB: 256}, Packs: packs, Guard: guard, Base: base}
		return machine.NewTemplate(t.Context(), spec, func(step string) { steps = append(steps, step) })
	}
	image := registry.Push(t, "debian", nil, debian, listing("mirror.test:PORT", "mirror.test:PORT/gone", "other.test:PORT"))

	m := machinetest.Start(t, func() (*machine.Template, error) { return build("ws_a", image) })
	result, err := m.Guest.Exec(t.Context(), guest.Command{Argv: guest.Bash("id -un; touch ~/mine && cat /etc/greeting /etc/reached; getent hosts mirror.test")}, nil)
	if got := string(result.Stdout); err != nil || got != "rig\nhello\nmirror.test\n" {
		t.Errorf("got %q, %q, %v; want the user, the script's work, and only the mirror reached, while warming", got, result.Stderr, err)
	}
	if !slices.ContainsFunc(steps, func(step string) bool { return strings.Contains(step, "leaving out absent") }) {
		t.Errorf("no step names the missing package: %q", steps)
	}

	for name, c := range map[string]struct{ workspace, reference, want string }{
		"a default that lacks a package": {"", registry.Push(t, "default", nil, debian, sources), "absent"},
		"a mirror that is down":          {"ws_a", registry.Push(t, "down", nil, debian, listing("mirror.test:PORT", "mirror.test:PORT/down")), "503"},
		"no apt":                         {"ws_a", registry.Push(t, "bare", nil, debian, ocitest.Layer(t, ocitest.File("usr/bin/.wh.apt-get", ""))), "lacks greeter"},
		"no bash":                        {"ws_a", registry.Push(t, "empty", nil, sources), "lacks /bin/bash; rebuild the image"},
	} {
		if _, err := build(c.workspace, c.reference); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}

	registry.Close()
	if _, err := build("ws_a", image); err != nil {
		t.Errorf("the pack was not cached: %v", err)
	}
	if _, err := build("ws_b", image); err == nil || !strings.Contains(err.Error(), "pull "+image) {
		t.Errorf("got %v; want another workspace to need a pull of its own", err)
	}
}
