// Command impostor is a hostile guest, for a test to run as root in its own
// virtual machine. It talks only to that machine's gate.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/rigs/rigs/shim/guest"
)

func main() {
	// Outside a rig, the first process has no such arguments.
	first, _ := os.ReadFile("/proc/1/cmdline")
	boot, err := guest.ParseBoot(strings.Split(string(first), "\x00"))
	switch {
	case err != nil || boot.Root == "" || len(os.Args) != 2:
		log.Fatal("usage, as root in a virtual machine: impostor flood|answer")
	case os.Args[1] == "flood":
		err = flood(boot)
	default:
		err = replaceAgent()
	}
	if err != nil {
		log.Fatal(err)
	}
}
