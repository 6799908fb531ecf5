package e2e

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/bucket/buckettest"
	"github.com/rigs/rigs/shim/machine/machinetest"
	"github.com/rigs/rigs/shim/rig"
)

func TestABrowserHibernatesAndMoves(t *testing.T) {
	t.Parallel()
	machinetest.AwaitTurn(t)
	s3 := buckettest.Start(t)
	fleet := archivingFleet(t, plain(t), s3, s3.URL.String())
	expect.OK(fleet.Admin.ChangeSettings(t.Context(), schema.SettingsChange{Hibernate: new(true), IdleS: map[rig.Kind]int{rig.Browser: 10}})).In(t)
	terminal := open(t, fleet.Admin, schema.OpenRequest{})
	terminal.serveTitle(t, 8000, "served")
	terminal.setDomain(t, 8000, "app.test")
	request := schema.OpenRequest{Surface: rig.SurfaceBrowser, ConversationID: terminal.ConversationID}
	browser := machine{expect.OK(fleet.Admin.OpenReady(t.Context(), request, func(string) {})).In(t), fleet.Admin}
	expect.Text(t, browser.visit(t, "https://app.test/?1"), "title: served")
	browser.wantValue(t, "window.kept = 42", "42")
	browser.awaitHibernation(t)

	second := expect.OK(fleet.AddShim(t.Context(), "shim-2", hostFlags(archiveFlags...)...)).In(t)
	t.Cleanup(func() { assert.NilError(t, second.Stop()) })
	expect.OK(fleet.Operator.DrainHost(t.Context(), "shim-1", schema.DrainRequest{})).In(t)
	expect.Eventually(t, "both rigs move", func() bool {
		return expect.OK(fleet.Admin.Rig(t.Context(), browser.ID)).In(t).Host == "shim-2" && expect.OK(fleet.Admin.Rig(t.Context(), terminal.ID)).In(t).Host == "shim-2"
	})
	browser.wantValue(t, "window.kept", "42")
	expect.Text(t, browser.visit(t, "https://app.test/?2"), "title: served")

	// The new host knows that code ran on the old one.
	private := schema.TakeRequest{Private: new(true)}
	expect.Text(t, expect.OK(fleet.Admin.TakeControl(t.Context(), browser.ID, private)).In(t).PrivateNote, "loaded afresh")
	expect.Text(t, expect.OK(fleet.Admin.TakeControl(t.Context(), terminal.ID, private)).In(t).PrivateNote, "can record what you type")
}
