package soak

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/shim/rig"
)

const (
	siteName = "site.test"
	welcome  = "welcome"
)

// startSite gives the allowlist entry of a site whose /endless is never finished.
func startSite(t *testing.T) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path != "/endless" {
			_, _ = io.WriteString(w, welcome+`<script>fetch("/endless")</script>`)
			return
		}
		_, _ = io.WriteString(w, welcome+"\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	return siteName + strings.TrimPrefix(site.URL, "http://127.0.0.1")
}

// download has the gate refuse one name, and leaves a download running through it.
func (l *life) download(ctx context.Context) error {
	command := fmt.Sprintf("curl -s http://unlisted.test; mkfifo got; curl -sN http://%s/endless >got 2>&1 & head -1 got", l.site)
	data, err := l.agent.Exec(ctx, l.rig.ID, rig.ExecArgs{Command: command})
	if err == nil && (data.Stdout == nil || *data.Stdout != welcome+"\n") {
		return fmt.Errorf("a download gave %+v", data)
	}
	return err
}

// browse leaves a page open that is still fetching.
func (l *life) browse(ctx context.Context) error {
	if _, err := l.agent.Act(ctx, l.rig.ID, client.Action{Verb: "navigate", Args: map[string]string{"url": "http://" + l.site}}, nil); err != nil {
		return err
	}
	page, err := l.agent.ActJSON(ctx, l.rig.ID, []byte(`{"action":"extract"}`))
	if err == nil && !strings.Contains(string(page), welcome) {
		return fmt.Errorf("the page gave %s", page)
	}
	return err
}
