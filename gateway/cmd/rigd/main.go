// Command rigd is rig with every command: the daemons too, and what else needs
// their packages. People run rig, which becomes rigd when it must.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/alecthomas/kong"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim/pack"
)

// version is set by the Makefile.
var version = "devel"

func main() {
	keepHeadroom()
	os.Exit(cli.Run(os.Args[1:], grammar()))
}

func grammar() []kong.Option {
	return append(cli.Whole(cli.HostCommands{
		MCP: new(mcpCmd), Up: new(upCmd), Gateway: new(gatewayCmd), Shim: new(shimCmd),
		Image: new(imageCmd), Doctor: new(doctorCmd), Version: new(versionCmd),
	}), kong.Vars{"pack_dir": pack.DefaultDir()})
}

type versionCmd struct{}

func (versionCmd) Run(g *cli.Globals) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	return g.Print(
		map[string]string{"version": version, "go": runtime.Version(), "platform": platform},
		fmt.Sprintf("rig %s (%s, %s)", version, runtime.Version(), platform),
	)
}
