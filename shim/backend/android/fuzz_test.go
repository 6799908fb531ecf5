package android

import (
	"bufio"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func FuzzConsoleAnswers(f *testing.F) {
	f.Add("Android Console\r\nOK\r\n")
	f.Add("KO: unknown command\r\nOK\r\n")
	f.Fuzz(func(t *testing.T, said string) {
		if err := readAnswer(bufio.NewScanner(strings.NewReader(said))); err != nil {
			assert.Assert(t, !strings.Contains(err.Error(), "\n"), err)
		} else {
			assert.Assert(t, strings.Contains("\n"+said, "\nOK") && !strings.HasPrefix(said, "KO"))
		}
	})
}
