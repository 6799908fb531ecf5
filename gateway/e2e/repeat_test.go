package e2e

import (
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
)

func testAttended(t *testing.T, f watchedFleet) {
	m := open(t, f.Admin, schema.OpenRequest{Backend: "runc"})
	const batch = `{"actions":[{"action":"exec","command":"echo 1 >>steps; until [ -e go-on ]; do sleep 0.1; done"},
		{"action":"exec","command":"echo 2 >>steps; echo finished"}, {"action":"process_kill","process_id":"absent"}]}`
	result := f.agent.detach(t, m, batch, "Idempotency-Key", "batch")
	expect.Same(t, f.agent.detach(t, m, batch, "Idempotency-Key", "batch"), result)
	m.run(t, "until [ -e steps ]; do sleep 0.1; done")
	f.agent.want(t, 202, result, "")

	f.replaceGateway(t)
	expect.Text(t, f.agent.want(t, 409, result+"?wait=60", "").body, "outcome_unknown")
	expect.Same(t, f.agent.detach(t, m, batch, "Idempotency-Key", "batch"), result)
	m.run(t, "touch go-on")
	expect.Text(t, f.agent.want(t, 200, result+"?wait=60", "").body, `{"results":[`, `"stdout":"finished\n"`, `"action":"process_kill","error"`)
	expect.Same(t, m.run(t, "cat steps"), "1\n2")

	browser := expect.OK(f.Admin.OpenReady(t.Context(), schema.OpenRequest{Surface: "browser", ConversationID: m.ConversationID}, func(string) {})).In(t)
	defer f.admin.want(t, 200, "DELETE /v1/conversations/"+m.ConversationID, "")
	copyOf := func(path string) string {
		return f.agent.detach(t, m, `{"action":"copy_file","path":"`+path+`","to_rig":"`+browser.ID+`"}`) + "?wait=60"
	}
	expect.Text(t, f.agent.want(t, 200, copyOf("steps"), "").body, `"path":"/tmp/cc-drops/steps"`)
	expect.Text(t, f.agent.want(t, 422, copyOf("absent"), "").body, "no such file")
}

func testRepeatedDrop(t *testing.T, shell machine, ann lanes) {
	drop := func(status int, boundary, rest string) string {
		t.Helper()
		form := strings.ReplaceAll("--B\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n"+rest, "--B", "--"+boundary)
		return plainCaller{url: ann.files}.want(t, status, "POST ", form, "Content-Type", "multipart/form-data; boundary="+boundary, "Idempotency-Key", "k").body
	}
	drop(400, "first", "cut short")
	landed := drop(200, "second", "whole\r\n--B--\r\n")
	expect.Same(t, drop(200, "third", "whole\r\n--B--\r\n"), landed)
	expect.Text(t, drop(400, "fourth", "other\r\n--B--\r\n"), "Idempotency-Key")
	expect.Same(t, shell.run(t, "cat drops/*"), "whole")
}
