package ios

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
)

func (w *world) verify(t *testing.T) {
	output := w.doctor(t, w.mac.bin, "--verify", "ios-simulator")
	if strings.Count(output, `"ok":true`) != 6 {
		t.Errorf("got %s", output)
	}
	expect.Text(t, w.doctor(t, w.mac.bin, "--verify", "newton"), `no backend named "newton"`)
}
