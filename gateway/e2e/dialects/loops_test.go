package dialects

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/e2e/stack"
)

// testLoops runs the manual's Python, with the scripted models of testdata in
// the place of the vendors' packages.
func testLoops(t *testing.T, up *stack.Up) {
	page, err := os.ReadFile("../../../docs/dialects.md")
	assert.NilError(t, err)
	snippets := regexp.MustCompile("(?ms)^```python\n(.*?)^```").FindAllStringSubmatch(string(page), -1)
	if len(snippets) != 3 {
		t.Fatalf("found %d snippets, want the start and two loops", len(snippets))
	}
	for _, loop := range snippets[1:] {
		python := exec.CommandContext(t.Context(), "python3", "-B", "-c", snippets[0][1]+loop[1])
		python.Dir, python.Stdin = "testdata", strings.NewReader("y\n")
		python.Env = append(stack.Environ(), "RIG_URL="+up.Credentials.URL, "RIG_TOKEN="+up.Credentials.AgentToken, "MODEL=scripted")
		output, err := python.CombinedOutput()
		if err != nil {
			t.Fatalf("python3 (`make setup` installs it): %v\n%s", err, output)
		}
		expect.Text(t, string(output), "I saw the screen.")
	}
}
