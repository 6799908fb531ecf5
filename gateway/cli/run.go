package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// Exit codes, beside those that exec and shell pass on.
const (
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 124
	// exitOurs sets our failures apart from those of a command in a rig.
	exitOurs        = 125
	exitInterrupted = 128 + int(syscall.SIGINT)
)

// exitError ends the program with a given code. With no cause it prints nothing.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// ErrReported fails a command that has already said why.
var ErrReported error = exitError{code: exitFailure}

// Run runs a command line, and gives its exit code.
func Run(args []string, grammar []kong.Option) int {
	var g Globals
	parser := NewParser(&g, grammar)
	dropEmptyVariables()
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		parsed = failure.Context
	}
	failureCode, usageCode := exitFailure, exitUsage
	if command, _, _ := strings.Cut(parsed.Command(), " "); command == "exec" || command == "shell" {
		failureCode, usageCode = exitOurs, exitOurs
	}
	// The parser would replace such bytes without a word.
	if i := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); i >= 0 {
		err = fmt.Errorf("argument %d is not UTF-8", i+1)
	}
	if err != nil {
		Note("rig: %v (see --help)", err)
		return usageCode
	}

	ctx := untilSignal()
	parsed.BindTo(ctx, (*context.Context)(nil))
	err = parsed.Run(&g)
	if err == nil {
		return 0
	}
	if stop, ok := errors.AsType[exitError](context.Cause(ctx)); ok && (errors.Is(err, context.Canceled) || errors.Is(err, stop)) {
		return stop.code
	}
	if err.Error() != "" {
		Note("rig: %v", err)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return failureCode
}

// dropEmptyVariables makes RIG_X= mean what leaving it out does.
func dropEmptyVariables() {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "RIG_") && value == "" {
			_ = os.Unsetenv(name) // It fails only for a name that cannot be set.
		}
	}
}

// untilSignal gives a context that ends on the first request to stop. Only a
// second Ctrl-C cuts the stop short: supervisors often repeat SIGTERM.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		interrupted := false
		for received := range signals {
			if received == syscall.SIGINT && interrupted {
				os.Exit(exitInterrupted)
			}
			interrupted = interrupted || received == syscall.SIGINT
			cancel(exitError{code: 128 + int(received.(syscall.Signal))})
		}
	}()
	return ctx
}
