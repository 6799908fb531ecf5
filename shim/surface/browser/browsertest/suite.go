// Package browsertest is the suite that every engine must pass: each verb, on
// real machines, against a fixture site behind the real gate.
package browsertest

import (
	"testing"

	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// Run tests an engine. renderer is text that the command lines of its page
// processes hold, and no others do.
func Run(t *testing.T, e engine.Engine, renderer string) {
	site := startSite(t)
	t.Run("runc", func(t *testing.T) {
		fleet := newFleet(t, e, site, machinetest.Runc)
		t.Run("hang", func(t *testing.T) {
			t.Parallel()
			testHang(fleet.open(t))
		})
		t.Run("verbs", func(t *testing.T) {
			t.Parallel()
			shared := fleet.open(t)
			for _, c := range cases(renderer) {
				t.Run(c.name, func(t *testing.T) { c.run(shared.lend(t)) })
			}
			// Firefox's automation holds what a document has logged until it goes.
			if e.Setup().Name != rig.Firefox {
				t.Run("logged-objects", func(t *testing.T) { testLoggedObjectsAreFreed(shared.lend(t)) })
			}
		})
	})
	t.Run("qemu", func(t *testing.T) {
		machinetest.AwaitTurn(t)
		testClones(t, newFleet(t, e, site, machinetest.QEMU))
	})
}

type testCase struct {
	name string
	run  func(*client)
}

// cases share a machine, and the first finds it unused.
func cases(renderer string) []testCase {
	return []testCase{
		{"home", testHome}, {"sign-in", testSignIn}, {"navigation", testNavigation}, {"interrupts", testInterrupts},
		{"mouse", testMouse}, {"drag", testDrag}, {"scroll", testScroll}, {"keyboard", testKeyboard}, {"fields", testFields},
		{"notes", testNotes}, {"refusals", testRefusals}, {"waiting", testWaiting}, {"frames", testFrames}, {"refs", testRefs},
		{"dialogs", testDialogs}, {"tabs", testTabs}, {"files", testFiles}, {"evaluate", testEvaluate},
		{"clipboard", testClipboard}, {"extracts", testExtracts}, {"logs", testLogs}, {"passwords", testPasswords},
		{"sieve", testSieve}, {"controls", testControls}, {"other-tab", testOtherTab}, {"recorders-pace", testRecordersPace},
		{"fence", testFence}, {"stills", testStills}, {"egress", testEgress}, {"private-ports", testPrivatePorts},
		{"dev-domains", testDevDomains}, {"local-files", testLocalFiles}, {"odd-pages", testOddPages}, {"large-tree", testLargeTree},
		{"takeover", testTakeoverOfABusyPage}, {"private-clipboard", testPrivateClipboard}, {"purge", testPurge},
		{"page-crash", func(c *client) { testPageCrash(c, renderer) }}, {"browser-crash", testBrowserCrash},
	}
}
