package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// pageBytes is the most that one extract returns.
const pageBytes = 64 << 10

// content is the start of an extract, at least as long as was asked for unless
// that is all of it.
type content struct {
	Text string `json:"text"`
	// Cut is set if there is more.
	Cut    bool            `json:"cut"`
	Frames []engine.Handle `json:"frames"`
	// Secrets are what the password fields hold.
	Secrets []string `json:"secrets"`
}

func (a *action) extract(ctx context.Context, args *rig.ExtractArgs) (rig.Result, error) {
	var whole content
	err := reread(func() (err error) {
		whole, err = a.gather(ctx, args)
		return err
	})
	if err != nil {
		return rig.Result{}, err
	}
	text := a.secrets.scrub(whole.Text, whole.Secrets...)
	if args.Offset > len(text) {
		return rig.Result{}, rig.FieldError("offset", "is past the end of the extract, which holds %d bytes", len(text))
	}
	text = text[args.Offset:]
	size := cmp.Or(args.MaxBytes, pageBytes)
	data := rig.ExtractData{Truncated: whole.Cut || len(text) > size}
	switch {
	case len(text) > size && args.Unread:
		text = strings.ToValidUTF8(text[len(text)-size:], "")
		a.note("Only the newest lines fit.")
	case len(text) > size:
		text = firstLines(text, size)
		data.NextOffset = args.Offset + len(text)
		a.note("The extract was cut. Pass offset %d for more, or narrow it with selector or ref.", data.NextOffset)
	case whole.Cut:
		a.note("The page is too large or too deep to read whole; narrow the extract with selector or ref.")
	}
	return rig.Result{Text: rig.Fence(strings.ToValidUTF8(strings.TrimSuffix(text, "\n"), "")), Data: data}, nil
}

// firstLines cuts text to a limit, at the end of a line if one is near.
func firstLines(text string, limit int) string {
	if end := strings.LastIndexByte(text[:limit], '\n'); end > limit/2 {
		return text[:end+1]
	}
	return text[:rig.WholeRunes([]byte(text[:limit]))]
}

func (a *action) gather(ctx context.Context, args *rig.ExtractArgs) (content, error) {
	// The margin keeps a password from being cut in two before it is hidden.
	limit := args.Offset + pageBytes + 4*maxSecretBytes
	var root place
	if args.Given() {
		found, err := a.locate(ctx, args.Target, rig.Patience{}, params{"purpose": forReading})
		if err != nil {
			return content{}, err
		}
		root = place{scope: found.scope, handle: found.Handle}
	}
	switch args.Kind {
	case "console":
		return a.console(args.Unread), nil
	case "network":
		return a.network(args.Unread), nil
	case "a11y":
		return a.tree(ctx, root, limit, args)
	}
	return a.documents(ctx, args.Kind, root, limit)
}

// documents gives the text or HTML of root, and then of the frames in it.
func (a *action) documents(ctx context.Context, kind string, root place, limit int) (content, error) {
	var whole content
	if err := a.call(ctx, root.scope.id(), kind, params{"handle": root.handle, "limit": limit}, &whole); err != nil {
		return whole, err
	}
	queue := framesIn(root.scope, whole.Frames)
	for i := 0; i < len(queue); i++ {
		if len(whole.Text) > limit || i == maxFrames || weigh(whole.Secrets...) > maxGatheredBytes {
			whole.Cut = true
			break
		}
		var part content
		in, err := a.enter(ctx, queue[i])
		if err == nil {
			err = a.call(ctx, in.id(), kind, params{"handle": "", "limit": limit - len(whole.Text)}, &part)
		}
		if errors.Is(err, engine.ErrGone) {
			continue
		}
		if err != nil {
			return whole, err
		}
		whole.Text += fmt.Sprintf("\n--- frame %d ---\n%s", i+1, part.Text)
		whole.Cut, whole.Secrets = whole.Cut || part.Cut, append(whole.Secrets, part.Secrets...)
		queue = append(queue, framesIn(in, part.Frames)...)
	}
	return whole, nil
}

// weigh gives the memory that texts take.
func weigh(texts ...string) (size int) {
	const headerBytes = 16
	for _, text := range texts {
		size += headerBytes + len(text)
	}
	return size
}

func (a *action) console(unread bool) content {
	messages := a.journal.messages(a.tabID, unread)
	a.noteFullLog(len(messages))
	if a.setup.Limits.NoConsole {
		a.note("This engine has no console feed. console.* is hooked after each navigation, before the page's scripts run, so only the output of workers and of the browser itself is missed.")
	}
	var text strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&text, "[%s] %s\n", message.Level, message.Text)
	}
	return content{Text: text.String()}
}

func (a *action) network(unread bool) content {
	requests := a.journal.requests(a.tabID, unread)
	a.noteFullLog(len(requests))
	var text strings.Builder
	for _, r := range requests {
		outcome := r.Failure
		if r.Status != 0 {
			outcome = strconv.Itoa(r.Status)
		}
		// A form may put a password under any name.
		address := anyParamPattern.ReplaceAllString(a.address(r.URL), "${1}…")
		fmt.Fprintf(&text, "%s %s %s %s\n", cmp.Or(r.Method, "-"), address, cmp.Or(outcome, "-"), strings.ToLower(r.Kind))
	}
	return content{Text: text.String()}
}

func (a *action) noteFullLog(lines int) {
	if lines == maxLogLines {
		a.note("Only the last %d lines are kept.", maxLogLines)
	}
}
