package rig

import (
	"path"
	"regexp"
	"strings"
)

// Limits of the terminal verbs.
const (
	// MaxOutputBytes is what a result keeps of stdout, and of stderr.
	MaxOutputBytes = 1 << 20
	// MaxFileBytes is the most that one read_file or write_file moves.
	MaxFileBytes = 16 << 20
	// defaultExecTimeoutS applies to commands in the foreground.
	defaultExecTimeoutS = 60
)

var terminalVerbs = []*Verb{
	mutation[ExecArgs](Terminal, "exec", "Run a command and return its exit code and output.").gives(ExecData{}, ProcessData{}),
	observation[ProcessOutputArgs](Terminal, "process_output", "Read a background command's output.").gives(ProcessOutputData{}),
	mutation[ProcessKillArgs](Terminal, "process_kill", "End a background command and its children.").gives(ProcessData{}),
	observation[ReadFileArgs](Terminal, "read_file", "Read a file.").gives(FileData{}),
	mutation[WriteFileArgs](Terminal, "write_file", "Write a file, making its folders.").gives(FileData{}),
}

// ExecArgs are the arguments of exec.
type ExecArgs struct {
	Command     string   `json:"command,omitempty" max:"131071" log:"command" doc:"A bash command line."`
	Argv        []string `json:"argv,omitempty" max:"4096" log:"command" doc:"A program and its arguments, run with no shell."`
	Cwd         string   `json:"cwd,omitempty" max:"4096" log:"plain" doc:"The working directory; the home folder by default."`
	Env         Env      `json:"env,omitempty" doc:"Extra environment variables."`
	Stdin       string   `json:"stdin,omitempty" max:"16777216" doc:"Text for standard input."`
	StdinBase64 []byte   `json:"stdin_base64,omitempty" max:"16777216" doc:"Bytes for standard input."`
	TimeoutS    float64  `json:"timeout_s,omitempty" min:"0.01" max:"28800" doc:"Seconds until it is killed: 60 by default, none in the background."`
	Background  bool     `json:"background,omitempty" doc:"Return a process_id at once and keep running."`
}

// Validate implements Validator.
func (a *ExecArgs) Validate() error {
	a.Command = strings.TrimPrefix(a.Command, "\uFEFF")
	switch {
	case a.Command == "" && len(a.Argv) == 0:
		return FieldError("command", "or argv is required")
	case a.Command != "" && len(a.Argv) > 0:
		return FieldError("argv", "cannot be given with command")
	case a.Stdin != "" && len(a.StdinBase64) > 0:
		return FieldError("stdin_base64", "cannot be given with stdin")
	case len(a.Argv) > 0 && a.Argv[0] == "":
		return FieldError("argv", "must start with a program's name")
	}
	if a.TimeoutS == 0 && !a.Background {
		a.TimeoutS = defaultExecTimeoutS
	}
	for name, texts := range map[string][]string{"command": {a.Command}, "argv": a.Argv, "cwd": {a.Cwd}} {
		if err := checkSystemText(name, texts...); err != nil {
			return err
		}
	}
	return nil
}

// checkSystemText refuses what a system call cannot carry.
func checkSystemText(field string, texts ...string) error {
	for _, text := range texts {
		if strings.ContainsRune(text, 0) {
			return FieldError(field, "must not hold a NUL character")
		}
		if len(text) > maxArgBytes {
			return FieldError(field, "must not hold an item of 128 KiB or more")
		}
	}
	return nil
}

// programPattern finds a command's first word, past plain assignments. It
// gives up on quoting and substitution, where a wrong guess would log a secret.
var programPattern = regexp.MustCompile(`^\s*(?:\w+=[\w./:,@%+=-]*[ \t]+)*([\w./~+-]{1,128})(?:[\s;|&<>]|$)`)

func (a *ExecArgs) summarize(row map[string]any) {
	line := a.Command
	if len(a.Argv) > 0 {
		line = a.Argv[0]
	}
	if match := programPattern.FindStringSubmatch(line); match != nil {
		row["program"] = path.Base(match[1])
	}
}

// Output is what a command wrote. Output that is not UTF-8 comes as base64, in
// place of the text.
type Output struct {
	Stdout       *string `json:"stdout,omitzero"`
	StdoutBase64 []byte  `json:"stdout_base64,omitempty"`
	Stderr       *string `json:"stderr,omitzero"`
	StderrBase64 []byte  `json:"stderr_base64,omitempty"`
	Truncated    bool    `json:"truncated"`
}

// ExecData is the data of a foreground exec.
type ExecData struct {
	// ExitCode is 128 plus the signal's number for a command that was killed.
	ExitCode int `json:"exit_code"`
	Output
	TimedOut bool `json:"timed_out"`
}

// ProcessData is the data of a background exec and of process_kill.
type ProcessData struct {
	ProcessID string `json:"process_id"`
}

// ProcessOutputArgs are the arguments of process_output.
type ProcessOutputArgs struct {
	ProcessID string  `json:"process_id" required:"true" min:"1" max:"64" log:"plain"`
	Offset    int64   `json:"offset,omitempty" min:"0" doc:"The next_offset of the last read."`
	WaitS     float64 `json:"wait_s,omitempty" min:"0" max:"300" doc:"Seconds to wait for new output or the end."`
}

// ProcessOutputData is the data of process_output.
type ProcessOutputData struct {
	// ExitCode is null while the command runs.
	ExitCode *int `json:"exit_code"`
	Output
	TimedOut   bool  `json:"timed_out"`
	Running    bool  `json:"running"`
	NextOffset int64 `json:"next_offset"`
}

// ProcessKillArgs are the arguments of process_kill.
type ProcessKillArgs struct {
	ProcessID string `json:"process_id" required:"true" min:"1" max:"64" log:"plain"`
}

// ReadFileArgs are the arguments of read_file.
type ReadFileArgs struct {
	Path   string `json:"path" required:"true" min:"1" max:"4096" log:"plain"`
	Offset int64  `json:"offset,omitempty" min:"0" doc:"The first byte to read."`
	Length int64  `json:"length,omitempty" min:"1" max:"16777216" doc:"The most bytes to read; the whole file by default."`
}

// Validate implements Validator.
func (a *ReadFileArgs) Validate() error { return checkSystemText("path", a.Path) }

// WriteFileArgs are the arguments of write_file.
type WriteFileArgs struct {
	Path   string  `json:"path" required:"true" min:"1" max:"4096" log:"plain"`
	Text   *string `json:"text,omitempty" max:"16777216"`
	Base64 *[]byte `json:"base64,omitempty" max:"16777216"`
}

// Validate implements Validator.
func (a *WriteFileArgs) Validate() error {
	if (a.Text == nil) == (a.Base64 == nil) {
		return FieldError("text", "or base64 is required, but not both")
	}
	return checkSystemText("path", a.Path)
}

// FileData is the data of read_file and write_file. Content that is not UTF-8
// comes as base64, in place of the text.
type FileData struct {
	Path   string  `json:"path"`
	Size   int64   `json:"size"`
	Text   *string `json:"text,omitzero"`
	Base64 []byte  `json:"base64,omitempty"`
}
