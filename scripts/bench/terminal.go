package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/rig"
)

// task is one thing to time on an open rig.
type task struct {
	name   string
	rounds int
	run    func(round int) error
}

// benchTerminal times each verb through each interface, on each backend.
func benchTerminal(ctx context.Context, b *bench) error {
	for _, backend := range []string{"qemu-tcg", "runc"} {
		err := b.withUp(ctx, []string{"--allow-backend=" + backend, "--pool-size=0"}, func(up *stack.Up) error {
			opened, err := up.Agent.Open(ctx, schema.OpenRequest{Surface: "terminal", Backend: backend}, openWaitS)
			if err != nil {
				return err
			}
			keystroke, hangUp, err := keystrokeTask(ctx, up.Admin, opened.ID)
			if err != nil {
				return err
			}
			defer hangUp()
			overCLI := func(command, want string) error {
				output, err := b.binaries.Command(ctx, "exec", "--data-dir", up.DataDir, opened.ID, "--", command).Output()
				return expect(string(output), want, err)
			}
			tasks := []task{
				{"exec, HTTP", 101, func(int) error { return runFirstCommand(ctx, up.Agent, opened.ID) }},
				{"exec, CLI", 31, func(int) error { return overCLI(firstCommand, firstOutput) }},
				keystroke,
			}
			for _, kibibytes := range []int{1, 1 << 10, 10 << 10} {
				tasks = append(tasks, transferTasks(ctx, up.Agent, opened.ID, kibibytes, overCLI)...)
			}
			for _, t := range tasks {
				times, err := medians(t.rounds, timed(t.run))
				if err != nil {
					return fmt.Errorf("%s: %w", t.name, err)
				}
				b.alone(fmt.Sprintf("`%s`: %s", backend, t.name), millis(times[0]))
			}
			if backend != "runc" {
				return nil
			}
			return errors.Join(b.besideRuncExec(ctx, tasks[0], tasks[1]), b.timeBatches(ctx, up.Agent, opened.ID))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// besideRuncExec times the same command in a container that is already running.
func (b *bench) besideRuncExec(ctx context.Context, overHTTP, overCLI task) error {
	return b.withContainer(ctx, func(inside runcExec) error {
		times, err := medians(overHTTP.rounds, timed(overHTTP.run), timed(overCLI.run), timed(func(int) error {
			output, err := inside(guest.Bash(firstCommand)...).Output()
			return expect(string(output), firstOutput, err)
		}))
		if err == nil {
			b.faster("`runc`: "+overHTTP.name, times[0], "`runc exec`", times[2], target{atLeast: 2})
			b.faster("`runc`: "+overCLI.name, times[1], "`runc exec`", times[2], target{atLeast: 2})
		}
		return err
	})
}

// timeBatches times a batch beside its steps, sent one by one.
func (b *bench) timeBatches(ctx context.Context, c *client.Client, id string) error {
	const rounds = 15
	for _, size := range []int{rig.MaxBatch / 10, rig.MaxBatch} {
		times, err := medians(rounds, timed(func(int) error {
			steps, err := c.Batch(ctx, id, slices.Repeat([]client.Action{smallRead}, size)...)
			done := slices.DeleteFunc(steps, func(step schema.Step) bool { return step.Error != nil })
			return expect(strconv.Itoa(len(done)), strconv.Itoa(size), err)
		}), timed(func(int) (err error) {
			for i := 0; i < size && err == nil; i++ {
				_, err = c.Act(ctx, id, smallRead, nil)
			}
			return err
		}))
		if err != nil {
			return err
		}
		b.faster(fmt.Sprintf("`runc`: a batch of %d small reads", size), times[0], "one by one", times[1], target{})
	}
	return nil
}

// transferTasks write a file of text, read it back, and stream it as output.
func transferTasks(ctx context.Context, c *client.Client, id string, kibibytes int, overCLI func(command, want string) error) []task {
	const rounds, path = 7, "sample.txt"
	var lines strings.Builder
	for lines.Len() < kibibytes<<10 {
		lines.WriteString(rand.Text() + " \"é\"\n")
	}
	text, size := lines.String(), " "+strconv.Itoa(kibibytes)+" KiB"
	return []task{
		{"write_file" + size, rounds, func(int) error {
			_, err := c.Act(ctx, id, client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: path, Text: &text}}, nil)
			return err
		}},
		{"read_file" + size, rounds, func(int) error {
			data := rig.FileData{Text: new("")}
			_, err := c.Act(ctx, id, client.Action{Verb: "read_file", Args: rig.ReadFileArgs{Path: path}}, &data)
			return expect(*data.Text, text, err)
		}},
		{"streamed output" + size, rounds, func(int) error {
			var output bytes.Buffer
			_, err := c.ExecStream(ctx, id, rig.ExecArgs{Argv: []string{"cat", path}}, &output, io.Discard)
			return expect(output.String(), text, err)
		}},
		{"streamed output" + size + ", CLI", rounds, func(int) error { return overCLI("cat "+path, text) }},
	}
}

// keystrokeTask times a key from the terminal socket to its echo.
func keystrokeTask(ctx context.Context, c *client.Client, id string) (t task, hangUp func(), err error) {
	const key = 'µ' // in no prompt
	socket, err := c.Terminal(ctx, id, 1000, 24)
	if err != nil {
		return task{}, nil, err
	}
	screen, output := io.Pipe()
	go func() {
		_, err := socket.Wait(output)
		output.CloseWithError(err)
	}()
	echoes := bufio.NewReader(screen)
	return task{"keystroke to echo, WebSocket", 101, func(int) error {
			_, err := socket.Write([]byte(string(key)))
			for echoed := rune(0); err == nil && echoed != key; {
				echoed, _, err = echoes.ReadRune()
			}
			return err
		}}, func() {
			_ = screen.Close()
			_ = socket.Close()
		}, nil
}
