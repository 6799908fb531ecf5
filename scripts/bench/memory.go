package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rigs/rigs/gateway/e2e/stack"
)

const (
	idleRigs = 20
	// builders are those that go on to build. All the growth from then on counts against them.
	builders = 10
	// freePageDelay lets the guests' kernels report the pages that they have freed.
	freePageDelay = 15 * time.Second
)

// fixedBuild compiles and runs a C program of ten files.
const fixedBuild = `set -e; mkdir build; cd build
for i in 0 1 2 3 4 5 6 7 8 9; do
  printf '#include <stdio.h>\n#include <string.h>\nint f%s(char *s) { return snprintf(s, 9, "%%d", %s) + strlen(s); }\n' $i $i >f$i.c
done
echo 'int f9(char *); int main(void) { char s[9]; return f9(s) - 2; }' >main.c
printf 'CFLAGS=-O2\nmain: $(patsubst %%.c,%%.o,$(wildcard *.c))\n' >Makefile
make -s -j2; ./main; echo built`

// benchMemory reports what one more terminal costs the host: its QEMU, its part
// of the snapshot, and the growth of the shim, the gateway and Redis.
func benchMemory(ctx context.Context, b *bench) error {
	return b.withUp(ctx, emulatedNoPool, func(up *stack.Up) error {
		before, err := proportionalSet(up.Daemon)
		if err != nil {
			return err
		}
		ids := make([]string, idleRigs)
		for i := range ids {
			opened, err := up.Agent.Open(ctx, terminalRequest, openWaitS)
			if err != nil {
				return err
			}
			ids[i] = opened.ID
		}
		each, configured := 0.0, terminalModel.Defaults().Size.MemoryMB
		for _, stage := range []struct {
			name, command, output string
			rigs                  int
			target                target
		}{
			{"after one command", firstCommand, firstOutput, idleRigs, target{atLeast: 6}},
			{"after a C build", fixedBuild, "built\n", builders, target{}},
		} {
			if err := onEveryCore(ctx, stage.rigs, func(ctx context.Context, i int) error {
				return shell(ctx, up.Agent, ids[i], stage.command, stage.output)
			}); err != nil {
				return err
			}
			time.Sleep(freePageDelay)
			after, err := proportionalSet(up.Daemon)
			if err != nil {
				return err
			}
			each, before = each+float64(after-before)/float64(stage.rigs)/(1<<20), after
			b.row(fmt.Sprintf("Idle terminal, mean of %d, %s", stage.rigs, stage.name), fmt.Sprintf("%.0f MB", each),
				fmt.Sprintf("configured: %d MB", configured), float64(configured)/each, "smaller", stage.target)
		}
		return nil
	})
}
