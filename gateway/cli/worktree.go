package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/gateway/checkout"
	"github.com/rigs/rigs/gateway/client"
)

// namedLeft is how many things are named for each reason. --json has them all.
const namedLeft = 10

// ends holds the arguments that push and pull share.
type ends struct {
	Remote
	ownTerminal
	Rig *string `arg:"" optional:"" help:"The rig's id."`
	Dir *Folder `arg:"" optional:"" help:"The folder. By default, the working tree that you are in."`
}

// open takes a lone argument for the folder if it could be one.
func (e ends) open(ctx context.Context, g *Globals) (local checkout.Checkout, gateway *client.Client, id string, err error) {
	var named rigID
	var dir Folder
	switch {
	case e.Dir != nil:
		dir, err = *e.Dir, named.UnmarshalText([]byte(*e.Rig))
	case e.Rig != nil && isPath(*e.Rig):
		err = dir.UnmarshalText([]byte(*e.Rig))
	case e.Rig != nil:
		err = named.UnmarshalText([]byte(*e.Rig))
	}
	if err == nil {
		local, err = checkout.Open(ctx, string(dir))
	}
	if err == nil {
		gateway, err = e.Connect(g)
	}
	if err == nil {
		id, err = e.resolve(ctx, gateway, named)
	}
	return local, gateway, id, err
}

func isPath(argument string) bool {
	_, err := os.Lstat(argument)
	return err == nil || strings.Contains(argument, "/")
}

type pushCmd struct {
	ends
	Force bool `env:"-" help:"Send every file, and replace what was changed in the rig."`
}

func (c *pushCmd) Run(ctx context.Context, g *Globals) error {
	local, gateway, id, err := c.open(ctx, g)
	if err != nil {
		return err
	}
	pushed, err := local.Push(ctx, gateway, id, c.Force)
	if err != nil {
		return err
	}
	lines := []string{fmt.Sprintf("Pushed to %s in %s: %d written, %d deleted, %s sent.",
		pushed.Path, id, pushed.Written, pushed.Deleted, humanize.Bytes(uint64(pushed.Bytes)))}
	lines = append(lines, describeLeft(pushed.Left)...)
	if len(pushed.Allowed) > 0 {
		lines = append(lines, "The rig may now reach "+strings.Join(pushed.Allowed, " and ")+".")
	}
	return g.Print(pushed, printable(strings.Join(append(lines, pushed.Notes...), "\n"), "\n"))
}

func describeLeft(left []checkout.Left) (lines []string) {
	for _, reason := range [][2]string{
		{checkout.Secret, "secrets"}, {checkout.Credential, "credentials in"}, {checkout.Ignored, "ignored"}, {checkout.GitData, "from git"},
	} {
		var names []string
		for _, item := range left {
			if item.Why == reason[0] {
				names = append(names, printable(item.What, ""))
			}
		}
		if more := len(names) - namedLeft; more > 0 {
			names = append(names[:namedLeft], fmt.Sprintf("and %d more", more))
		}
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("Left behind, %s: %s", reason[1], strings.Join(names, ", ")))
		}
	}
	return lines
}

type pullCmd struct{ ends }

func (c *pullCmd) Run(ctx context.Context, g *Globals) error {
	local, gateway, id, err := c.open(ctx, g)
	if err != nil {
		return err
	}
	all, err := local.Pull(ctx, gateway, id)
	if err != nil {
		return err
	}
	var lines []string
	prefix := checkout.Prefix(id)
	for _, pulled := range all {
		lines = append(lines, fmt.Sprintf("Pulled %s into %s", printable(pulled.Repository, ""), prefix))
		if head := pulled.Refs[prefix+"HEAD"]; head != "" {
			lines = append(lines, fmt.Sprintf("  %.12s  %sHEAD      the rig's last commit", head, prefix))
		}
		if pulled.Uncommitted {
			lines = append(lines, fmt.Sprintf("  %.12s  %sworktree  its uncommitted work", pulled.Refs[prefix+"worktree"], prefix))
		}
		if pulled.LFS > 0 {
			lines = append(lines, fmt.Sprintf("  Git LFS objects brought: %d", pulled.LFS))
		}
		if missing := len(pulled.MissingLFS); missing > 0 {
			lines = append(lines, fmt.Sprintf("  Git LFS objects NOT brought: %d. The rig has no intact copy, or they pass the limit of one pull; --json names them.", missing))
		}
	}
	return g.Print(map[string]any{"repositories": all}, lines...)
}
