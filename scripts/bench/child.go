package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

// children are the bare servers that this program becomes, by its argument. Each
// decodes its standard input, prints its address, and serves until ctx ends.
var children = map[string]func(ctx context.Context) error{broadcastCommand: broadcast, bareCommand: serveBare}

// withChild runs work beside one of the children.
func withChild(ctx context.Context, command string, setup any, work func(bare *stack.Daemon, address string) error) error {
	var input bytes.Buffer
	self, err := os.Executable()
	if err := errors.Join(err, gob.NewEncoder(&input).Encode(setup)); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, command)
	cmd.Stdin = &input
	bare, err := stack.Start(cmd)
	if err != nil {
		return err
	}
	if err = bare.Await(ctx, "\n"); err == nil {
		err = work(bare, strings.TrimSpace(bare.Stdout.String()))
	}
	return errors.Join(err, bare.Stop())
}
