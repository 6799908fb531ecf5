package e2e

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack/stacktest"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

func TestFileLane(t *testing.T) {
	t.Parallel()
	fleet, _ := containerFleet(t)
	shell := openContainer(t, fleet.Admin)
	for name, test := range map[string]func(*testing.T, machine, lanes){
		"names": testDropNames, "refusals": testDropRefusals, "takeover": testDropTakeover, "serving": testServing,
		"links": testFilesLinks, "repeats": testRepeatedDrop,
	} {
		t.Run(name, func(t *testing.T) {
			shell.run(t, "rm -rf drops; mkdir drops")
			test(t, shell, shell.lanesOf(t, "ann"))
		})
	}
}

func TestTheLargestDropIsStreamed(t *testing.T) {
	t.Parallel()
	fleet := stacktest.Fleet(t, plain(t), stacktest.ShortDir(t), stacktest.ContainerHost()...)
	shell := openContainer(t, fleet.Admin)
	ann := shell.lanesOf(t, "ann")
	gatewayMB, shimMB := peakMB(t, fleet.Gateway), peakMB(t, fleet.Shim)
	straw, feed := io.Pipe()
	t.Cleanup(func() { _ = feed.Close() })
	done := make(chan error, 1)
	go func() {
		_, err := ann.drop(zeroPart(rig.MaxCopyBytes), zeroPart(rig.MaxCopyBytes), part{"file", "straw", straw})
		done <- err
	}()
	expect.Eventually(t, "the two largest files are whole", func() bool {
		if len(done) > 0 {
			t.Fatalf("the drop ended early, with %v", <-done)
		}
		return shell.run(t, "find . -type f -size 268435456c | wc -l") == "2"
	})
	gatewayMB, shimMB = peakMB(t, fleet.Gateway)-gatewayMB, peakMB(t, fleet.Shim)-shimMB
	t.Logf("the gateway grew by %d MB and the shim by %d MB", gatewayMB, shimMB)
	// A daemon lets 32 MB of garbage gather.
	if max(gatewayMB, shimMB) >= 128 {
		t.Error("each must grow by less than half of one file")
	}

	expect.OK(io.WriteString(feed, "x")).In(t)
	assert.NilError(t, feed.Close())
	expect.Code(t, <-done, rig.TooLarge)
	_, err := ann.drop(filePart("first", "x"), zeroPart(rig.MaxCopyBytes+1))
	expect.Code(t, err, rig.TooLarge)
	awaitNoDrops(t, shell)
}

func awaitNoDrops(t *testing.T, shell machine) {
	t.Helper()
	expect.Eventually(t, "the drop folder is empty", func() bool { return shell.run(t, "ls -A drops") == "" })
}

func testDropNames(t *testing.T, shell machine, ann lanes) {
	shell.run(t, "ln -s ../target drops/link")
	dropped := expect.OK(ann.drop(filePart("a.txt", "secret"), filePart("a.txt", ""), filePart("../../.bashrc", "1"),
		filePart(`C:\x\日本 語.txt`, "2"), filePart("..", "3"), filePart("link", "4"))).In(t)
	want := schema.Dropped{Delivery: rig.ByFolder}
	var paths []string
	for i, name := range []string{"a.txt", "2-a.txt", "bashrc", "日本 語.txt", "file", "2-link"} {
		paths = append(paths, "/home/rig/drops/"+name)
		want.Files = append(want.Files, schema.DroppedFile{Name: name, GuestPath: paths[i], Size: []int64{6, 0, 1, 1, 1, 1}[i]})
	}
	expect.Same(t, dropped, want)
	expect.Same(t, shell.lastRow(t), "drop_files ok map[bytes:10 count:6 delivery:folder paths:["+strings.Join(paths, " ")+"]]")
	expect.Same(t, shell.run(t, "test ! -e target && cd drops && cat a.txt 2-a.txt bashrc 日本* file 2-link && ls -A | wc -l"), "secret12347")
	most := slices.Repeat([]part{filePart("many", "")}, rig.MaxDropFiles)
	expect.Same(t, len(expect.OK(ann.drop(most...)).In(t).Files), rig.MaxDropFiles)
}

func testDropRefusals(t *testing.T, shell machine, ann lanes) {
	_, err := ann.drop(slices.Repeat([]part{filePart("many", "")}, rig.MaxDropFiles+1)...)
	expect.Code(t, err, rig.TooLarge)
	for _, parts := range [][]part{
		{},
		{filePart("a", "a"), fieldPart("folder", "/etc")},
		{filePart("a", "a"), fieldPart("x", "1")},
		{filePart("a", "a"), fieldPart("x", "-1"), fieldPart("y", "1")},
		{fieldPart("folder", "/etc"), zeroPart(64 << 20)},
	} {
		_, err := ann.drop(parts...)
		expect.Code(t, err, rig.Invalid)
	}
	// A client that is not told would send its next request on a closed connection.
	long := expect.OK(http.NewRequestWithContext(t.Context(), http.MethodPost, ann.files, strings.NewReader(strings.Repeat("x", 1<<20)))).In(t)
	response, err := http.DefaultClient.Do(long)
	assert.NilError(t, err)
	if assert.NilError(t, response.Body.Close()); response.StatusCode != http.StatusBadRequest || !response.Close {
		t.Errorf("a long refused body gave status %d, and Connection: close is %v", response.StatusCode, response.Close)
	}
	const file = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\ncontent\r\n"
	for cut := range len(file) + 1 {
		_, _, err := ann.send(http.MethodPost, ann.files, "multipart/form-data; boundary=b", strings.NewReader(file+file[:cut]))
		expect.Code(t, err, rig.Invalid)
	}
	expect.Code(t, ann.paste(rig.Clipboard{Text: "a"}), rig.Unsupported)
	awaitNoDrops(t, shell)

	upload, done := beginDrop(t, shell, ann)
	upload.CloseWithError(errors.New("the person left"))
	if <-done == nil {
		t.Error("a drop that was cut short succeeded")
	}
	awaitNoDrops(t, shell)
}

func testFilesLinks(t *testing.T, shell machine, ann lanes) {
	refused := func(l lanes, code rig.Code) {
		t.Helper()
		_, dropErr := l.drop(filePart("a", "a"))
		_, _, fetchErr := l.fetch(".bashrc")
		_, copyErr := l.copy()
		for _, err := range []error{dropErr, fetchErr, copyErr, l.paste(rig.Clipboard{Text: "a"})} {
			expect.Code(t, err, code)
		}
	}
	for _, lane := range []schema.Lane{schema.LaneWatch, schema.LaneControl} {
		refused(shell.lanes(t, schema.LinkRequest{Lane: lane}), rig.Forbidden)
	}
	other := openContainer(t, shell.api).ID
	ann.files, ann.clipboard = strings.Replace(ann.files, shell.ID, other, 1), strings.Replace(ann.clipboard, shell.ID, other, 1)
	refused(ann, rig.Unauthenticated)

	member := expect.OK(shell.api.CreateToken(t.Context(), schema.TokenRequest{Name: "leaver", Kind: schema.Human})).In(t)
	leaver := machine{shell.Rig, shell.api.WithToken(member.Secret)}.lanesOf(t, "")
	_, _, err := leaver.fetch(".bashrc")
	assert.NilError(t, err)
	admin := expect.OK(shell.api.CreateToken(t.Context(), schema.TokenRequest{Name: "owner", Kind: schema.Human, Role: schema.Admin})).In(t)
	origin, _, _ := strings.Cut(leaver.files, "/rig/")
	revoke := expect.OK(http.NewRequestWithContext(t.Context(), http.MethodDelete, origin+"/v1/tokens/"+member.ID, nil)).In(t)
	revoke.Header.Set("Authorization", "Bearer "+admin.Secret)
	response, err := http.DefaultClient.Do(revoke)
	assert.NilError(t, err)
	assert.NilError(t, response.Body.Close())
	refused(leaver, rig.Unauthenticated)
	awaitNoDrops(t, shell)
}

// beginDrop returns once one file has arrived whole and a second has begun.
func beginDrop(t *testing.T, shell machine, by lanes) (*io.PipeWriter, <-chan error) {
	t.Helper()
	rest, upload := io.Pipe()
	t.Cleanup(func() { _ = upload.Close() })
	done := make(chan error, 1)
	go func() {
		_, err := by.drop(filePart("first", "1"), part{"file", "second", io.MultiReader(zeroPart(1<<20).content, rest)})
		done <- err
	}()
	expect.Eventually(t, "both files have begun", func() bool { return shell.run(t, "ls -A drops | wc -l") == "2" })
	return upload, done
}

func testDropTakeover(t *testing.T, shell machine, ann lanes) {
	shell.run(t, "echo note >note")
	_, done := beginDrop(t, shell, ann)
	shell.take(t, false)
	defer shell.handBack(t)
	expect.Code(t, <-done, rig.ControlHeld)
	_, err := ann.drop(filePart("a", "a"))
	expect.Code(t, err, rig.ControlHeld)
	awaitNoDrops(t, shell)
	_, _, err = ann.fetch("note")
	assert.NilError(t, err)

	shell.take(t, true)
	_, _, err = ann.fetch("note")
	expect.Code(t, err, rig.ControlHeld)
	expect.OK(shell.lanesOf(t, "").drop(filePart("passport", "a"))).In(t)
	expect.Same(t, shell.lastRow(t), "drop_files ok map[private:true]")
}

func testServing(t *testing.T, shell machine, ann lanes) {
	page := "<script>alert(1)</script>" + strings.Repeat("\x00\xff", 1<<20)
	path := expect.OK(ann.drop(filePart("é;.html", page), filePart("empty", ""))).In(t).Files[0].GuestPath
	content, header, err := ann.fetch(path)
	if assert.NilError(t, err); string(content) != page {
		t.Errorf("got %d bytes that differ from the %d dropped", len(content), len(page))
	}
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "Content-Disposition": "attachment; filename*=utf-8''%C3%A9%3B.html",
		"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff",
	} {
		expect.Same(t, header.Get(name), want)
	}
	expect.Text(t, shell.lastRow(t), "read_file ok map[bytes:2.097177e+06 count:1 paths:["+path+"]]")
	if content, _, err = ann.fetch("~/drops/empty"); err != nil || len(content) > 0 {
		t.Errorf("an empty file gave %q, %v", content, err)
	}
	shell.run(t, "truncate -s 257M huge")
	for path, code := range map[string]rig.Code{"huge": rig.TooLarge, "absent": rig.ActionFailed, "/dev/zero": rig.ActionFailed, "": rig.Invalid} {
		_, _, err := ann.fetch(path)
		expect.Code(t, err, code)
	}
}
