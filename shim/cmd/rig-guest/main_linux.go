// Command rig-guest is the first process of every Linux machine. It boots the
// machine, then serves the shim.
//
//go:debug multipathtcp=0
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/guest/agent"
	"github.com/rigs/rigs/shim/guest/agent/boot"
	"github.com/rigs/rigs/shim/guest/agent/landing"
	"github.com/rigs/rigs/shim/guest/agent/process"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == landing.Command {
		if err := landing.Main(os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) > 2 && os.Args[1] == guest.LodgeCommand {
		log.Fatal(boot.Lodge(os.Args[2:]))
	}
	if os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "rig-guest runs only as the first process of a machine; the shim starts it")
		os.Exit(2)
	}
	// The machine ends with its first process, so a stray kill must not end this
	// one. Ignoring the signals instead would be inherited by every command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSTKFLT, syscall.SIGSYS)
	// One thread's worth of work at a time spares wake-ups across CPUs, which
	// cost more than the work itself.
	runtime.GOMAXPROCS(1)
	fmt.Fprintln(os.Stderr, "rig-guest:", run())
	os.Exit(1)
}

// run returns only on failure.
func run() error {
	args, err := guest.ParseBoot(os.Args[1:])
	if err != nil {
		return err
	}
	ownKernel := args.Root != ""
	switch {
	case args.WritesMB > 0:
		err = boot.Lodger(args)
	case ownKernel:
		err = boot.System(args)
	}
	if err != nil {
		return err
	}
	if args.Probe {
		return boot.Probe()
	}
	if args.Emulated {
		if err := process.SlackenTimers(); err != nil {
			return err
		}
	}
	server, err := agent.New(args.Gate, ownKernel)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: guest.Port})
	if err != nil {
		return err
	}
	server.Serve(listener)
	return nil
}
