// Package cli is the command line: its grammar, and the commands that only call
// a gateway. Every run of rig pays for what this package imports, so the
// commands that need more are left to rigd.
package cli

import (
	"path/filepath"
	"slices"

	"github.com/adrg/xdg"
	"github.com/alecthomas/kong"
)

const (
	groupUse = "Use rigs"
	groupRun = "Run Rigs"
)

// Globals are the flags of every command.
type Globals struct {
	DataDir Folder `default:"${data_dir}" placeholder:"DIR" help:"Where 'rig up' keeps its state (${data_dir})."`
	JSON    bool   `help:"Print JSON."`
}

// HostCommands are those that only rigd has, each as a pointer to its flags.
type HostCommands struct {
	MCP, Up, Gateway, Shim, Image, Doctor, Version any
}

type command struct {
	name, group string
	flags       any
	help        string
}

func commands(host HostCommands) []command {
	return []command{
		{"open", groupUse, new(openCmd), "Open a rig and print its id."},
		{"ls", groupUse, new(lsCmd), "List rigs."},
		{"exec", groupUse, new(execCmd), "Run a command: rig exec [RIG] -- COMMAND..."},
		{"shell", groupUse, new(shellCmd), "Open an interactive shell."},
		{"push", groupUse, new(pushCmd), "Send a working tree and its history to a terminal."},
		{"pull", groupUse, new(pullCmd), "Fetch a terminal's commits and uncommitted work into refs/rigs/."},
		{"view", groupUse, new(viewCmd), "Sign in to the console, to watch rigs or take control."},
		{"act", groupUse, new(actCmd), "Send any action, or a batch."},
		{"mcp", groupUse, host.MCP, "Serve the tools to an MCP client on standard input and output."},
		{"cdp", groupUse, new(cdpCmd), "Print an address by which Playwright or Puppeteer drives a Chromium rig."},
		{"egress", groupUse, new(egressCmd), "Show or change the hosts that a rig may reach."},
		{"ports", groupUse, new(portsCmd), "List a terminal's ports, or change one."},
		{"forward", groupUse, new(forwardCmd), "Bring a terminal's ports to this machine's loopback."},
		{"preview", groupUse, new(previewCmd), "Make, list or revoke links to a terminal's port."},
		{"secret", groupUse, new(secretCmd), "Manage the credentials that terminals use without seeing them."},
		{"approvals", groupUse, new(approvalsCmd), "Show and answer the calls that agents wait to be allowed."},
		{"fork", groupUse, new(forkCmd), "Copy a running rig, memory and all, and print the copies' ids."},
		{"family", groupUse, new(familyCmd), "List a rig's forks and forebears."},
		{"snapshot", groupUse, new(snapshotCmd), "Save running rigs, to open copies of them later."},
		{"profile", groupUse, new(profileCmd), "Save browsers' sign-ins, to open others with them."},
		{"log", groupUse, new(logCmd), "Print a rig's audit log."},
		{"replay", groupUse, new(replayCmd), "Play a recorded rig in the console, or export a terminal's recording."},
		{"close", groupUse, new(closeCmd), "Destroy rigs and their disks."},

		{"up", groupRun, host.Up, "Run Redis, a gateway and a shim on this machine."},
		{"gateway", groupRun, host.Gateway, "Run a gateway alone."},
		{"shim", groupRun, host.Shim, "Run a shim alone."},
		{"hosts", groupRun, new(hostsCmd), "List, add, drain and remove hosts."},
		{"image", groupRun, host.Image, "Manage the packs that rigs boot from."},
		{"doctor", groupRun, host.Doctor, "Say what this host can run, and how to fix what it cannot."},
		{"version", groupRun, host.Version, "Print the version."},
		{"completion", groupRun, new(completionCmd), "Print the script that completes rig in a shell."},
	}
}

func (c command) option() kong.Option { return kong.DynamicCommand(c.name, c.help, c.group, c.flags) }

// Whole is the grammar of every command.
func Whole(host HostCommands) []kong.Option {
	var grammar []kong.Option
	for _, c := range commands(host) {
		grammar = append(grammar, c.option())
	}
	return append(grammar, kong.DynamicCommand("candidates", "", "", new(candidatesCmd), `cmd:"" hidden:"" passthrough:""`))
}

// Client is the grammar of the one command that args begin with, which is far
// quicker to build than Whole. It is nil if that needs rigd.
func Client(args []string) []kong.Option {
	for _, c := range commands(HostCommands{}) {
		if len(args) > 0 && args[0] == c.name && c.flags != nil {
			return []kong.Option{c.option()}
		}
	}
	return nil
}

// NewParser gives the parser of a grammar, which fills g.
func NewParser(g *Globals, grammar []kong.Option) *kong.Kong {
	return kong.Must(g, slices.Concat(grammar, []kong.Option{
		kong.Name("rig"),
		kong.Description("Disposable machines for AI agents."),
		kong.DefaultEnvars("RIG"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"data_dir": filepath.Join(xdg.DataHome, "rigs")},
	})...)
}
