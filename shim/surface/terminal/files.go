package terminal

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/bulk"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

// fileTimeout stops a guest that trickles a file from holding a call for ever.
const fileTimeout = 5 * time.Minute

var errSlowFile = rig.Errorf(rig.OutcomeUnknown, "the machine took more than %v over the file", fileTimeout)

func (d *driver) readFile(ctx context.Context, args *rig.ReadFileArgs) (rig.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fileTimeout, errSlowFile)
	defer cancel()
	var content bytes.Buffer
	kept := bulk.Writer(ctx, &content, int(min(cmp.Or(args.Length, rig.MaxFileBytes), rig.MaxFileBytes)))
	file, err := d.guest.ReadFile(ctx, guest.ReadRequest{Path: args.Path, Offset: args.Offset, Length: args.Length, Limit: rig.MaxFileBytes}, kept)
	if err != nil {
		return rig.Result{}, err
	}
	data := rig.FileData{Path: file.Path, Size: file.Size}
	data.Text, data.Base64 = rig.TextOrBytes(content.Bytes())
	text := fmt.Sprintf("Read %d bytes.", content.Len())
	if int64(content.Len()) != file.Size {
		text = fmt.Sprintf("Read %d of %d bytes, from offset %d.", content.Len(), file.Size, args.Offset)
	}
	if data.Text == nil {
		text += " They are not UTF-8, so they come as base64."
	}
	return rig.Result{Text: text, Data: data}, nil
}

func (d *driver) writeFile(ctx context.Context, args *rig.WriteFileArgs) (rig.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fileTimeout, errSlowFile)
	defer cancel()
	var content io.Reader
	if args.Text != nil {
		content = strings.NewReader(*args.Text)
	} else {
		content = bytes.NewReader(*args.Base64)
	}
	file, err := d.guest.WriteFile(ctx, args.Path, content)
	if err != nil {
		return rig.Result{}, err
	}
	return rig.Result{Text: fmt.Sprintf("Wrote %d bytes.", file.Size), Data: rig.FileData{Path: file.Path, Size: file.Size}}, nil
}
