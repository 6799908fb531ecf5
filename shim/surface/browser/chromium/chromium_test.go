package chromium_test

import (
	"testing"

	"github.com/rigs/rigs/shim/surface/browser/browsertest"
	"github.com/rigs/rigs/shim/surface/browser/chromium"
)

func TestChromium(t *testing.T) { browsertest.Run(t, chromium.Engine{}, "--type=renderer") }
