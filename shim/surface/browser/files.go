package browser

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// listDownloads prints the size and name of each whole file, newest first. An
// empty file beside a partial one only holds its name.
const listDownloads = `find "$0" -maxdepth 1 -type f ! -name '.*' ! -name '*.crdownload' ! -name '*.part' ! -name '*.wkdownload' \
	-printf '%T@/%s/%f\0' | sort -zrn | head -zn "$1"`

// firstMissing prints the index of the first argument that is not a plain file.
const firstMissing = `i=0; for file; do [[ -f $file && ! -L $file ]] || { echo $i; exit; }; ((++i)); done`

func (a *action) shell(ctx context.Context, line string, args ...string) (string, error) {
	result, err := a.guest.Exec(ctx, guest.Command{Argv: append(guest.Bash(line), args...), Timeout: hangLimit}, nil)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("look at files: exit code %d: %s", result.Code, result.Stderr)
	}
	return string(result.Stdout), err
}

func (a *action) downloads(ctx context.Context, args *rig.DownloadsArgs) (rig.Result, error) {
	patience := time.Duration(args.TimeoutMS) * time.Millisecond
	data := rig.DownloadsData{Files: []rig.Download{}, InProgress: a.journal.awaitDownloads(ctx, patience)}
	listing, err := a.shell(ctx, listDownloads, engine.DownloadDir, strconv.Itoa(maxDownloads+1))
	if err != nil {
		return rig.Result{}, err
	}
	var lines []string
	for entry := range strings.SplitSeq(listing, "\x00") {
		fields := strings.SplitN(entry, "/", 3)
		if len(fields) < 3 {
			continue
		}
		if len(data.Files) == maxDownloads {
			a.note("Only the newest %d downloads are listed.", maxDownloads)
			break
		}
		size, _ := strconv.ParseInt(fields[1], 10, 64)
		file := rig.Download{Path: engine.DownloadDir + "/" + clip(fields[2], maxTitleBytes), Size: size}
		data.Files, lines = append(data.Files, file), append(lines, fmt.Sprintf("%s (%d bytes)", file.Path, size))
	}
	text := fmt.Sprintf("%d downloaded, %d in progress.", len(data.Files), data.InProgress)
	if lines != nil {
		text += "\n" + rig.Fence(strings.Join(lines, "\n"))
	}
	return rig.Result{Text: text, Data: data}, nil
}

// uploadable resolves paths, and keeps a page from being handed the profile or
// any other file of the machine's.
func (a *action) uploadable(ctx context.Context, given []string) ([]string, error) {
	paths := make([]string, len(given))
	for i, file := range given {
		if !path.IsAbs(file) {
			file = path.Join(engine.DropDir, file)
		}
		paths[i] = path.Clean(file)
		if dir := path.Dir(paths[i]); dir != engine.DropDir && dir != engine.DownloadDir {
			return nil, rig.FieldError(fmt.Sprintf("paths[%d]", i), "must be a file in %s or %s", engine.DropDir, engine.DownloadDir)
		}
	}
	missing, err := a.shell(ctx, firstMissing, append([]string{"check"}, paths...)...)
	if index, parseErr := strconv.Atoi(strings.TrimSpace(missing)); parseErr == nil {
		return nil, rig.FieldError(fmt.Sprintf("paths[%d]", index), "is not a file in the rig")
	}
	return paths, err
}

func (a *action) upload(ctx context.Context, args *rig.UploadArgs) (rig.Result, error) {
	paths, err := a.uploadable(ctx, args.Paths)
	if err != nil {
		return rig.Result{}, err
	}
	input, err := a.locate(ctx, args.Target, args.Patience, params{"purpose": "upload", "count": len(paths)})
	if err != nil {
		return rig.Result{}, err
	}
	a.acted = true
	if err := promptlyDo(ctx, func(ctx context.Context) error { return a.tab.SetFiles(ctx, input.scope.id(), input.Handle, paths) }); err != nil {
		return rig.Result{}, err
	}
	return a.conclude(ctx, input.scope.id(), fmt.Sprintf("The input holds %d of the rig's files.", len(paths)))
}
