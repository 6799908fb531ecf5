package dialects

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3/responses"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// witness is an X client, under nearly all of the display, that records its input.
type witness struct {
	path string
	// seen counts the events that a test has accounted for.
	seen int
}

func startWitness(a agent) *witness {
	processes, err := a.up.Descendants()
	assert.NilError(a.T, err)
	manager := processes[slices.IndexFunc(processes, func(p stack.Process) bool { return p.Name == "xfwm4" })]
	const line = "stdbuf -oL xev -geometry 1900x960+0+30 -event button -event keyboard -event focus >events"
	a.act("key", object{"text": "ctrl+alt+t", "screenshot": true})
	a.eventually("ready", func() string {
		a.act("type", object{"text": "echo ready >started\n", "screenshot": true})
		started, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root/home/rig/started", manager.PID))
		return string(started)
	})
	a.act("type", object{"text": line + "\n"})
	w := &witness{path: fmt.Sprintf("/proc/%d/root/home/rig/events", manager.PID)}
	a.eventually("FocusIn", w.read)
	return w
}

func (w *witness) read() string {
	record, _ := os.ReadFile(w.path) // It is awaited.
	return string(record)
}

var eventPattern = regexp.MustCompile(`(Button|Key)(Press|Release) event.*\n.*root:\((\d+,\d+)\),\s+state (0x\w+), (?:button (\d+)|keycode \d+ \(keysym \w+, (\w+)\))`)

// saw wants exactly these events next. A button reads "+1@x,y" as it goes down
// and "-1@x,y" as it comes up, and a key "+name" and "-name".
func (w *witness) saw(a agent, want string) {
	a.Helper()
	var events []string
	a.eventually("["+want+"]", func() string {
		events = nil
		for _, m := range eventPattern.FindAllStringSubmatch(w.read(), -1)[w.seen:] {
			event := map[string]string{"Press": "+", "Release": "-"}[m[2]] + m[5] + m[6]
			if m[1] == "Button" {
				event += "@" + m[3]
			}
			events = append(events, event)
		}
		return "[" + strings.Join(events, " ") + "]"
	})
	w.seen += len(events)
}

func clicks(button int, at string, count int) string {
	return strings.TrimSpace(strings.Repeat(fmt.Sprintf("+%d@%s -%[1]d@%[2]s ", button, at), count))
}

func computer(name string, input any) toolUse { return member("computer", name, input) }

func leftClick(x, y int64) toolUse {
	return computer("left_click", anthropic.ComputerLeftClickInput{Coordinate: []int64{x, y}})
}

// testDesktop aims in the pixels of a 1280×720 still, so each lands at one and a half times that.
func testDesktop(t *testing.T, up *stack.Up) {
	a := open(t, up, schema.OpenRequest{Surface: rig.SurfaceComputer})
	a.act("set_display", object{"width": 1920, "height": 1080})
	a.use(computer("mouse_move", anthropic.ComputerMouseMoveInput{Coordinate: []int64{1000, 500}}))
	expect.Text(t, a.act("cursor_position", object{}).Text, "(1500, 750)") // No still came before.
	w := startWitness(a)
	a.run("toolset", w.testToolset)
	a.run("single-tool", w.testSingleTool)
	a.run("openai", w.testOpenAI)
	a.run("safety-checks", w.testSafetyChecks)
	a.run("retries-log-and-takeover", w.testPlan)
}

func (w *witness) testToolset(a agent) {
	a.wantHeight(imageOf(a.use(computer("screenshot", anthropic.ComputerScreenshotInput{}))), 720)
	a.wantHeight(imageOf(a.use(computer("zoom", anthropic.ComputerZoomInput{Region: []int64{100, 100, 260, 200}}))), 800)
	expect.Text(a.T, textOf(a.use(leftClick(1200, 600))), "(1200, 600)")
	w.saw(a, clicks(1, "1800,900", 1)) // The zoom has not changed the pixels.
	a.use(computer("right_click", anthropic.ComputerRightClickInput{Text: "shift"}))
	w.saw(a, "+Shift_L "+clicks(3, "1800,900", 1)+" -Shift_L")
	a.turn(
		computer("middle_click", anthropic.ComputerMiddleClickInput{Coordinate: []int64{200, 200}}),
		computer("double_click", anthropic.ComputerDoubleClickInput{Coordinate: []int64{400, 200}}),
		computer("triple_click", anthropic.ComputerTripleClickInput{Coordinate: []int64{600, 200}}),
		computer("scroll", anthropic.ComputerScrollInput{ScrollDirection: "down", ScrollAmount: 2}),
	)
	w.saw(a, strings.Join([]string{clicks(2, "300,300", 1), clicks(1, "600,300", 2), clicks(1, "900,300", 3), clicks(5, "900,300", 2)}, " "))
	results := a.turn(
		computer("left_click_drag", anthropic.ComputerLeftClickDragInput{StartCoordinate: []int64{200, 400}, Coordinate: []int64{400, 400}}),
		computer("left_mouse_down", anthropic.ComputerLeftMouseDownInput{}),
		computer("mouse_move", anthropic.ComputerMouseMoveInput{Coordinate: []int64{801, 401}}),
		computer("left_mouse_up", anthropic.ComputerLeftMouseUpInput{}),
		computer("key", anthropic.ComputerKeyInput{Text: "ctrl+s"}),
		computer("hold_key", anthropic.ComputerHoldKeyInput{Text: "shift"}),
		computer("type", anthropic.ComputerTypeInput{Text: "hi"}),
		computer("wait", anthropic.ComputerWaitInput{}),
		computer("cursor_position", anthropic.ComputerCursorPositionInput{}),
		leftClick(1400, 10), leftClick(200, 200),
	)
	w.saw(a, "+1@300,600 -1@600,600 +1@600,600 -1@1202,602 +Control_L +s -s -Control_L +Shift_L -Shift_L +h -h +i -i")
	expect.Text(a.T, textOf(results[8]), "(801, 401)")
	expect.Text(a.T, textOf(results[9]), "input.coordinate is at (1400, 10), outside the 1280×720 screenshot")
	if expect.Text(a.T, textOf(results[10]), "Not executed"); !results[9].IsError.Value || !results[10].IsError.Value {
		a.Error("a failure is not marked as one")
	}
}

func (w *witness) testSingleTool(a agent) {
	result := a.use(toolUse{ID: "toolu_1", Name: "computer", Input: object{"action": "left_click", "coordinate": []int{100, 300}, "key": "ctrl"}})
	a.wantHeight(imageOf(result), 720)
	w.saw(a, "+Control_L "+clicks(1, "150,450", 1)+" -Control_L")
}

func (w *witness) testOpenAI(a agent) {
	single := computerCall()
	single.Action.OfClick = &responses.ResponseComputerToolCallActionClickParam{Button: "wheel", X: 1000, Y: 200}
	a.call(single)
	w.saw(a, clicks(2, "1500,300", 1))
	a.perform(
		clickAt("back", 200, 200, "SHIFT"),
		action{OfDoubleClick: &responses.ComputerActionDoubleClickParam{X: 400, Y: 200}},
		action{OfMove: &responses.ComputerActionMoveParam{X: 500, Y: 500, Keys: []string{"CTRL"}}},
		action{OfDrag: &responses.ComputerActionDragParam{Path: []responses.ComputerActionDragPathParam{{X: 200, Y: 400}, {X: 300, Y: 500}, {X: 400, Y: 400}}}},
		action{OfScroll: &responses.ComputerActionScrollParam{X: 600, Y: 200, ScrollX: 10, ScrollY: -200}},
		keypress("CTRL", "ARROWLEFT"),
		action{OfType: &responses.ComputerActionTypeParam{Text: "k"}},
		action{OfWait: new(responses.NewComputerActionWaitParam())},
		action{OfScreenshot: new(responses.NewComputerActionScreenshotParam())},
	)
	w.saw(a, strings.Join([]string{
		"+Shift_L", clicks(8, "300,300", 1), "-Shift_L", clicks(1, "600,300", 2), "+Control_L -Control_L +1@300,600 -1@600,600",
		clicks(4, "900,300", 2), clicks(7, "900,300", 1), "+Control_L +Left -Left -Control_L +k -k",
	}, " "))
	if _, failure := a.call(computerCall(clickAt("left", 200, 200), clickAt("left", 1300, 200), clickAt("left", 400, 200))); failure != "invalid actions[1].x" {
		a.Errorf("a click off the screen gave %q", failure)
	}
	w.saw(a, clicks(1, "300,300", 1))
}

func (w *witness) testSafetyChecks(a agent) {
	call := computerCall(clickAt("right", 200, 200))
	call.PendingSafetyChecks = []responses.ResponseComputerToolCallPendingSafetyCheckParam{{ID: "check_1"}}
	var problem schema.Problem
	if status, _ := a.post("openai", call, &problem); status != http.StatusBadRequest || problem.Field != "pending_safety_checks[0]" {
		a.Errorf("an unacknowledged check gave %+v", problem)
	}
	call.SetExtraFields(object{"acknowledged_safety_checks": call.PendingSafetyChecks})
	if output, _ := a.call(call); len(output.AcknowledgedSafetyChecks) != 1 || output.AcknowledgedSafetyChecks[0].ID != "check_1" {
		a.Errorf("the output acknowledges %+v", output.AcknowledgedSafetyChecks)
	}
	w.saw(a, clicks(3, "300,300", 1))
}

func (w *witness) testPlan(a agent) {
	retrier := a
	retrier.key = "once"
	for range 2 {
		retrier.turn(leftClick(200, 200), computer("type", anthropic.ComputerTypeInput{Text: "zq"}))
	}
	entries, err := client.Collect(a.up.Admin.Log(a.Context(), a.id))
	assert.NilError(a.T, err)
	if last := entries[len(entries)-1]; last.Action != "type" || last.Args["text"] == "zq" {
		a.Errorf("the log ends with %+v", last)
	}

	_, err = a.up.Admin.TakeControl(a.Context(), a.id, schema.TakeRequest{})
	assert.NilError(a.T, err)
	expect.Text(a.T, textOf(a.turn(leftClick(600, 200))[0]), "control_held")
	if _, failure := a.call(computerCall(clickAt("left", 600, 200))); failure != "control_held" {
		a.Errorf("a click during a takeover gave %q", failure)
	}
	_, err = a.up.Admin.TakeControl(a.Context(), a.id, schema.TakeRequest{Private: new(true)})
	assert.NilError(a.T, err)
	var problem schema.Problem
	if a.post("openai", computerCall(clickAt("left", 600, 200)), &problem); problem.Code != rig.ControlHeld {
		a.Errorf("a click during a private takeover gave %+v", problem)
	}
	_, err = a.up.Admin.ReleaseControl(a.Context(), a.id)
	assert.NilError(a.T, err)
	a.use(leftClick(400, 200))
	w.saw(a, clicks(1, "300,300", 1)+" +z -z +q -q "+clicks(1, "600,300", 1))
}
