package firefox_test

import (
	"testing"

	"github.com/rigs/rigs/shim/surface/browser/browsertest"
	"github.com/rigs/rigs/shim/surface/browser/firefox"
)

func TestFirefox(t *testing.T) { browsertest.Run(t, firefox.Engine{}, "-isForBrowser") }
