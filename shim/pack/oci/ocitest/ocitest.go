// Package ocitest gives tests layers, and a registry on loopback to pull them from.
package ocitest

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/shim/pack"
)

// Entry is one member of a layer. Its type is a plain file unless the header says otherwise.
type Entry struct {
	tar.Header
	Content string
}

// File gives an executable file.
func File(path, content string) Entry { return Entry{tar.Header{Name: path, Mode: 0o755}, content} }

// Layer gives a tar archive of the entries.
func Layer(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Content))
		assert.NilError(t, archive.WriteHeader(&entry.Header))
		_, err := io.WriteString(archive, entry.Content)
		assert.NilError(t, err)
	}
	assert.NilError(t, archive.Close())
	return layer.Bytes()
}

// Minimal is a small Debian with no package sources, in which another user has
// the guests' id, as in Ubuntu's image.
var Minimal = pack.Recipe{
	Revision: "minimal-v1", Packages: []string{"passwd"},
	Script: "usermod --login other --home /home/other --move-home rig\ngroupmod --new-name other rig\n: >/etc/apt/sources.list\n",
}

// MinimalLayer gives Minimal as a layer.
func MinimalLayer(t testing.TB) []byte {
	t.Helper()
	built, err := pack.NewStore(pack.DefaultDir()).Pack(t.Context(), Minimal, func(string) {})
	assert.NilError(t, err)
	layer, err := os.ReadFile(built.RootTar())
	assert.NilError(t, err)
	return layer
}

// Registry serves until its test ends.
type Registry struct {
	*httptest.Server
	// Handler is the registry itself, for a test to put its own server before.
	Handler http.Handler
	// Arch is the architecture of the images that Push adds.
	Arch string
}

// Start starts an empty registry.
func Start(t testing.TB) Registry {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir())))
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Registry{server, handler, runtime.GOARCH}
}

// Push adds an image, and gives its reference.
func (r Registry) Push(t testing.TB, repository string, env []string, layers ...[]byte) string {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: r.Arch, Config: v1.Config{Env: env}})
	assert.NilError(t, err)
	for _, layer := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer))
		assert.NilError(t, err)
	}
	reference, err := name.ParseReference(r.Listener.Addr().String() + "/" + repository)
	assert.NilError(t, err)
	assert.NilError(t, remote.Write(reference, image, remote.WithContext(t.Context())))
	return reference.String()
}

// BadReferences are no registry references, each with what its refusal names.
var BadReferences = map[string]string{
	"/srv/rootfs": "local path", "./rootfs": "local path", "../rootfs": "local path", "~/rootfs": "local path",
	`C:\images\root`: "local path", "dir:rootfs": "local path", "oci:layout": "local path", "file:///srv/rootfs": "local path",
	"image.tar": "archive", "images/app.TAR.GZ": "archive", "docker-archive:app": "archive", "disk.qcow2": "archive",
	"-": "flag", "--privileged": "flag", "-v /:/host": "flag", "ubuntu --net=host": "flag",
	"https://r.example/app": "URL", "r.example/a/../b": "malformed", "app\nother": "malformed", "Ubuntu": "lower case",
}
