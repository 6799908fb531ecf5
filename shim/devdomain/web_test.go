package devdomain

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

// movingDomain leads to another port each time that it is looked up.
type movingDomain struct {
	Terminal
	port uint16
}

func (d *movingDomain) Find(context.Context, string) (uint16, error) {
	d.port++
	return d.port, nil
}

// portEcho answers with the port that it was sent to.
type portEcho struct{}

func (portEcho) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Port": {r.URL.Port()}}, Body: http.NoBody}, nil
}

func TestAPagesPartsShareItsLookUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sites := New(nil, new(movingDomain))
		want := func(host, mode, port string) {
			t.Helper()
			request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+host, nil), httptest.NewRecorder()
			request.Header.Set("Sec-Fetch-Mode", mode)
			if sites.forward(answer, request, portEcho{}); answer.Header().Get("Port") != port {
				t.Errorf("%s %s went to port %q, want %s", mode, host, answer.Header().Get("Port"), port)
			}
		}
		want("app.test", "navigate", "1")
		want("app.test", "cors", "1")
		want("app.test", "navigate", "2")
		time.Sleep(recentLimit)
		want("app.test", "cors", "3")
		want("api.test", "cors", "4")
	})
}
