package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/view"
)

const (
	maxLineBytes = 4 << 10

	plain  = "\x1b[0m"
	prompt = "\x1b[1;32m$\x1b[0;1m "
	faint  = "\x1b[0;2m"
	alarm  = "\x1b[0;31m"
)

// narration tells one action to whoever watches, as a terminal would show it.
type narration struct {
	feed func(data []byte)
	// midLine is set while the last output has not ended its line.
	midLine bool
}

// Mention tells a terminal's onlookers of an action that its driver does not run.
func Mention(call surface.Call) {
	(&narration{feed: call.Feed}).line(faint, "# "+call.Action.Verb.Name)
}

func (n *narration) begin(args any) {
	switch args := args.(type) {
	case *rig.ExecArgs:
		n.line(prompt, cmp.Or(args.Command, strings.Join(args.Argv, " ")))
	case *rig.ProcessOutputArgs:
		n.line(faint, "# process_output "+args.ProcessID)
	case *rig.ProcessKillArgs:
		n.line(faint, "# process_kill "+args.ProcessID)
	case *rig.ReadFileArgs:
		n.line(faint, "# read_file "+args.Path)
	case *rig.WriteFileArgs:
		n.line(faint, "# write_file "+args.Path)
	}
}

func (n *narration) end(result rig.Result, err error) {
	if err != nil {
		n.line(alarm, "# "+err.Error())
		return
	}
	style, text := faint, result.Text
	switch data := result.Data.(type) {
	case rig.ExecData:
		if data.ExitCode != 0 {
			style = alarm
		}
		if text = fmt.Sprintf("exit code %d", data.ExitCode); data.TimedOut {
			text = "timed out"
		}
	case rig.ProcessOutputData:
		n.stream(data.Stdout, data.StdoutBase64)
		n.stream(data.Stderr, data.StderrBase64)
	}
	n.line(style, "# "+text)
}

func (n *narration) stream(text *string, raw []byte) {
	if text != nil {
		raw = []byte(*text)
	}
	n.output(raw)
}

// line shows text as text, whatever escape sequences it holds.
func (n *narration) line(style, text string) {
	if len(text) > maxLineBytes {
		text = text[:maxLineBytes] + "…"
	}
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if n.midLine {
		style = "\n" + style
	}
	n.output([]byte(style + text + plain + "\n"))
}

// output stands in for the line discipline that a pipe lacks.
func (n *narration) output(data []byte) {
	if n.feed == nil || len(data) == 0 {
		return
	}
	data = data[max(0, len(data)-view.ScrollbackBytes):]
	n.midLine = data[len(data)-1] != '\n'
	n.feed(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
}

// Write implements io.Writer for a command's output.
func (n *narration) Write(data []byte) (int, error) {
	n.output(data)
	return len(data), nil
}
