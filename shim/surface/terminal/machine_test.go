package terminal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/rigs/rigs/shim/machine"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface"
	"github.com/rigs/rigs/shim/surface/terminal"
)

var template = sync.OnceValues(func() (*machine.Template, error) {
	return machinetest.Template(machinetest.QEMU, terminal.Surface{}, size)
})

// size is small so that filling the machine is quick.
var size = rig.Size{MemoryMB: 256, VCPUs: 1, DiskMB: 256}

// common is the machine of the tests that do no harm.
var common *machine.Machine

func TestMain(m *testing.M) {
	from, err := template()
	if err == nil {
		common, err = from.Start(context.Background())
	}
	if err == nil {
		m.Run()
		err = common.Destroy()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type args = map[string]any

// user drives a machine with actions as a caller would write them.
type user struct {
	*testing.T
	machine *machine.Machine
	call    surface.Call
}

func shared(t *testing.T) user { return user{T: t, machine: common} }

func alone(t *testing.T) user { return user{T: t, machine: machinetest.Start(t, template)} }

func (u user) try(ctx context.Context, verb string, a args) (rig.Result, error) {
	fields := args{"action": verb}
	maps.Copy(fields, a)
	body, err := json.Marshal(fields)
	if err != nil {
		return rig.Result{}, err
	}
	actions, _, err := rig.ParseActions(rig.Terminal, body)
	if err != nil {
		return rig.Result{}, err
	}
	u.call.Action = actions[0]
	return u.machine.Driver.Act(ctx, u.call)
}

func (u user) act(verb string, a args) rig.Result {
	u.Helper()
	result, err := u.try(u.Context(), verb, a)
	if err != nil {
		u.Fatalf("%s: %v", verb, err)
	}
	return result
}

func (u user) refused(verb string, a args, code rig.Code, words string) {
	u.Helper()
	_, err := u.try(u.Context(), verb, a)
	if !rig.HasCode(err, code) || !strings.Contains(err.Error(), words) {
		u.Errorf("%s %.200v: got %v, want %s with %q", verb, a, err, code, words)
	}
}

func (u user) exec(a args) rig.ExecData {
	u.Helper()
	return u.act("exec", a).Data.(rig.ExecData)
}

// sh runs a command that must succeed, and gives its output.
func (u user) sh(line string) string {
	u.Helper()
	data := u.exec(args{"command": line})
	if data.ExitCode != 0 {
		u.Fatalf("%s: exit code %d: %s%s", line, data.ExitCode, *data.Stdout, *data.Stderr)
	}
	return *data.Stdout
}

func (u user) expect(line, want string) {
	u.Helper()
	if got := u.sh(line); got != want {
		u.Errorf("%s: got %q, want %q", line, got, want)
	}
}

// await waits for a condition in the guest.
func (u user) await(condition string) {
	u.Helper()
	u.sh("until " + condition + "; do sleep 0.05; done")
}

func (u user) background(line string) string {
	u.Helper()
	return u.act("exec", args{"command": line, "background": true}).Data.(rig.ProcessData).ProcessID
}

func (u user) output(id string, offset int64, wait float64) rig.ProcessOutputData {
	u.Helper()
	return u.act("process_output", args{"process_id": id, "offset": offset, "wait_s": wait}).Data.(rig.ProcessOutputData)
}

// finish waits for a background process to end, and gives all its output.
func (u user) finish(id string) rig.ProcessOutputData {
	u.Helper()
	for data := u.output(id, 0, 0); data.Running; {
		data = u.output(id, data.NextOffset, 60)
	}
	return u.output(id, 0, 0)
}

func text(stdout, stderr string) rig.Output { return rig.Output{Stdout: &stdout, Stderr: &stderr} }
