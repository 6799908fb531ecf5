package webkit_test

import (
	"testing"

	"github.com/rigs/rigs/shim/surface/browser/browsertest"
	"github.com/rigs/rigs/shim/surface/browser/webkit"
)

func TestWebKit(t *testing.T) { browsertest.Run(t, webkit.Engine{}, "WebKitWebProcess") }
