package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"gotest.tools/v3/assert"

	"github.com/rigs/rigs/gateway/e2e/expect"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

// lanes is a link's clipboard and file lanes.
type lanes struct {
	t                            *testing.T
	files, clipboard, permission string
}

func (m machine) lanes(t *testing.T, request schema.LinkRequest) lanes {
	t.Helper()
	link := expect.OK(m.api.Link(t.Context(), m.ID, request)).In(t)
	origin, _, _ := strings.Cut(strings.Replace(link.URL, "ws://", "http://", 1), "/rig/")
	at := func(route string) string { return origin + fmt.Sprintf(route, m.ID) + "?" + link.Query }
	return lanes{t, at("/rig/files/%s"), at("/rig/clipboard/%s"), at("/rig/clipboard/%s/permission")}
}

func (m machine) lanesOf(t *testing.T, subject string) lanes {
	t.Helper()
	return m.lanes(t, schema.LinkRequest{Lane: schema.LaneFiles, Subject: subject})
}

// send gives a refusal as a *rig.Error.
func (l lanes) send(method, url, contentType string, body io.Reader) ([]byte, http.Header, error) {
	request := expect.OK(http.NewRequestWithContext(l.t.Context(), method, url, body)).In(l.t)
	request.Header.Set("Content-Type", contentType)
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		refusal := new(rig.Error)
		assert.NilError(l.t, json.Unmarshal(answer, refusal))
		err = refusal
	}
	return answer, response.Header, err
}

func (l lanes) call(method, url string, body, into any) error {
	answer, _, err := l.send(method, url, "application/json", bytes.NewReader(expect.OK(json.Marshal(body)).In(l.t)))
	if err == nil && into != nil {
		err = json.Unmarshal(answer, into)
	}
	return err
}

func (l lanes) paste(content rig.Clipboard) error {
	return l.call(http.MethodPost, l.clipboard, content, nil)
}

func (l lanes) copy() (content rig.Clipboard, err error) {
	err = l.call(http.MethodGet, l.clipboard, nil, &content)
	return content, err
}

func (l lanes) permit(change schema.ClipboardChange) (now schema.ClipboardPermission) {
	l.t.Helper()
	assert.NilError(l.t, l.call(http.MethodPatch, l.permission, change, &now))
	return now
}

func (l lanes) fetch(path string) ([]byte, http.Header, error) {
	return l.send(http.MethodGet, l.files+"&p="+base64.RawURLEncoding.EncodeToString([]byte(path)), "", nil)
}

// part is a file if it has a name, and otherwise a field.
type part struct {
	field, name string
	content     io.Reader
}

func filePart(name, content string) part { return part{"file", name, strings.NewReader(content)} }

func fieldPart(field, value string) part { return part{field, "", strings.NewReader(value)} }

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func zeroPart(size int64) part { return part{"file", "zeros", io.LimitReader(zeros{}, size)} }

func (l lanes) drop(parts ...part) (dropped schema.Dropped, err error) {
	reader, writer := io.Pipe()
	form := multipart.NewWriter(writer)
	go func() {
		for _, p := range parts {
			w, err := form.CreateFormFile(p.field, p.name)
			if err == nil {
				_, err = io.Copy(w, p.content)
			}
			if err != nil {
				writer.CloseWithError(err)
				return
			}
		}
		writer.CloseWithError(form.Close())
	}()
	answer, _, err := l.send(http.MethodPost, l.files, form.FormDataContentType(), reader)
	if err == nil {
		err = json.Unmarshal(answer, &dropped)
	}
	return dropped, err
}

// lastRow gives the action, outcome and arguments of the log's last row.
func (m machine) lastRow(t *testing.T) string {
	t.Helper()
	entries := m.settledLog(t)
	last := entries[len(entries)-1]
	var args map[string]any
	assert.NilError(t, json.Unmarshal(expect.OK(json.Marshal(last.Args)).In(t), &args))
	return fmt.Sprint(last.Action, " ", last.Outcome, " ", args)
}
