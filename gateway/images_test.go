package gateway_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/link"
	"github.com/rigs/rigs/shim/pack/oci/ocitest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/wire"
)

func (p *peer) lastImage() link.Image {
	opens := p.opens()
	return opens[len(opens)-1].Image
}

func TestABadImageIsRefusedWhenSetAndIgnoredAtBoot(t *testing.T) {
	w := newWorld(t)
	db := redis.NewClient(must(redis.ParseURL(w.redis.URL)))
	defer db.Close()
	for reference, cause := range ocitest.BadReferences {
		for _, field := range []string{"exec_image", "browser_image"} {
			holds(t, w.admin.do("PATCH /v1/settings", fmt.Sprintf(`{%q:%q}`, field, reference)).refused(400, rig.Invalid, field).Detail, cause)
		}
		w.admin.do("PATCH /v1/settings", fmt.Sprintf(`{"allowed_images":[%q]}`, reference)).refused(400, rig.Invalid, "allowed_images[0]")
		w.admin.do("POST /v1/rigs", terminalWith(fmt.Sprintf(`"image":%q`, reference))).refused(400, rig.Invalid, "image")

		must(db.HSet(t.Context(), "rigs:{"+w.workspace+"}:workspace", "settings", fmt.Sprintf(`{"exec_image":%q}`, reference)).Result())
		opened := w.admin.open("")
		holds(t, opened.ImageNote, cause)
		same(t, w.peer.lastImage(), link.Image{})
		w.admin.do("DELETE /v1/rigs/"+opened.ID, "").is(200)
	}
}

func TestWorkspaceImagesAndTheirLimits(t *testing.T) {
	w := newWorld(t)
	w.admin.do("PATCH /v1/settings", `{"exec_image":" r.test/tools:1\n","browser_image":"r.test/web:1","allowed_images":["r.test/team/*"]}`).is(200)
	open := func(body string) rig.Rig { return as[rig.Rig](w.agent.do("POST /v1/rigs", body), 201) }
	for body, want := range map[string]string{
		terminalWith(""):                            "r.test/tools:1",
		terminalWith(`"image":"r.test/tools:1"`):    "r.test/tools:1",
		terminalWith(`"image":"r.test/team/app:2"`): "r.test/team/app:2",
		`{"surface":"browser"}`:                     "r.test/web:1",
	} {
		same(t, w.agent.get(open(body)).Image, want)
		same(t, w.peer.lastImage(), link.Image{Reference: want})
	}
	holds(t, open(`{"surface":"browser","engine":"firefox"}`).ImageNote, "chromium only")
	same(t, w.peer.lastImage(), link.Image{})

	w.agent.do("POST /v1/rigs", terminalWith(`"image":"r.test/tools:2"`)).refused(403, rig.Forbidden, "image")
	w.agent.do("POST /v1/rigs", `{"surface":"browser","engine":"firefox","image":"r.test/team/app"}`).refused(400, rig.Invalid, "image")
	open(terminalWith(`"conversation_id":"c"`))
	w.agent.do("POST /v1/rigs", terminalWith(`"conversation_id":"c","image":"r.test/team/app"`)).refused(400, rig.Invalid, "image")

	_, stranger := w.addWorkspace()
	same(t, stranger.open("").Image, "")
}

// sharedDisk is the upload that a diskHost says it has put in the archive.
const sharedDisk = "a shared disk"

// diskHost is a peer that runs desktops, and says what it is told to import and drop.
func (w *world) diskHost(name string, freeMB int, told chan<- string) *peer {
	p := w.addPeer(name, freeMB)
	mux := wire.Mux{}
	link.Open.Handle(mux, p.open)
	link.ImportDisk.Handle(mux, func(_ context.Context, request link.DiskRequest, stream *wire.Stream) (link.Disk, error) {
		if request.Disk.URL != "" {
			return request.Disk, nil
		}
		content, err := io.ReadAll(stream)
		told <- fmt.Sprint("import ", len(content) > 0 && err == nil)
		return link.Disk{SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Bytes: int64(len(content)), Shared: string(content) == sharedDisk}, err
	})
	link.DropDisk.Handle(mux, func(_ context.Context, request link.DiskRequest, _ *wire.Stream) (wire.None, error) {
		told <- "drop " + request.Disk.SHA256
		return wire.None{}, nil
	})
	listener := listen("127.0.0.1:0")
	background(w.t, func(ctx context.Context) error { return link.Serve(ctx, listener, p.identity, certs.Gateway, mux) })
	p.host.Address = listener.Addr().String()
	p.host.Offers = []link.Offer{{Model: rig.Model{Kind: rig.Desktop}, Backend: "qemu-kvm", Isolation: rig.IsolationVM}}
	p.roll()
	return p
}

func TestADesktopLandsOnAHostThatHasOrCanGetItsImage(t *testing.T) {
	const route, desktop = "PUT /v1/images/desktop", `{"surface":"computer"}`
	w, told := newWorld(t), make(chan string, 16)
	w.admin.do(route, "disk").refused(422, rig.Unsupported, "")
	holder := w.diskHost("holder", 100_000, told)
	w.agent.do(route, "disk").refused(403, rig.Forbidden, "")
	w.agent.do("DELETE /v1/images/desktop", "").refused(403, rig.Forbidden, "")

	cut := must(net.Dial("tcp", must(url.Parse(w.gateway.url)).Host))
	fmt.Fprintf(cut, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 9000000\r\n\r\n%s", route, w.admin.token, strings.Repeat("x", 1<<20))
	cut.Close()
	same(t, receive(t, told), "import false")

	content := strings.Repeat("disk", 1<<20)
	image := as[schema.DesktopImage](w.admin.do(route, content), 200)
	same(t, receive(t, told), "import true")
	same(t, image.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
	same(t, as[schema.Settings](w.admin.do("PUT /v1/settings", w.admin.do("GET /v1/settings", "").body), 200).DesktopImage, &image)

	w.diskHost("roomier", 900_000, told)
	lands := func(u user) string { return as[rig.Rig](u.do("POST /v1/rigs", desktop), 201).Host }
	same(t, lands(w.agent), "holder")
	same(t, holder.lastImage().Disk.SHA256, image.SHA256)
	_, stranger := w.addWorkspace()
	same(t, as[rig.Rig](stranger.do("POST /v1/rigs", desktop), 201).Image, "")
	holder.host.Leaving = true
	holder.roll()
	holds(t, w.agent.do("POST /v1/rigs", desktop).refused(422, rig.Unsupported, "").Detail, "import the image again")

	fetch := func(address, checksum string) reply {
		return w.admin.do(route, fmt.Sprintf(`{"url":%q,"sha256":%q}`, address, checksum), "Content-Type", "application/json")
	}
	fetch("file:///disk.qcow2", image.SHA256).refused(400, rig.Invalid, "url")
	fetch("https://files.test/disk", "").refused(400, rig.Invalid, "sha256")
	same(t, as[schema.DesktopImage](fetch("https://files.test/disk", strings.Repeat("A", 64)+"  disk.qcow2\n"), 200).SHA256, strings.Repeat("a", 64))
	same(t, receive(t, told), "drop "+image.SHA256)
	w.diskHost("newest", 9_000_000, told)
	same(t, lands(w.agent), "newest")
}
