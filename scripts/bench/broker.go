package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rigs/rigs/certs"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	brokerRounds, brokerRequests = 5, 30
	lentHost, plainHost          = "lent.test", "plain.test"
)

var brokerSizes = []int{1 << 10, 100 << 10, 1000 << 10}

// benchBroker has curl in a runc rig call one HTTPS server under two names: one for
// which the broker supplies the token, and one to which curl sends it itself.
func benchBroker(ctx context.Context, b *bench) error {
	authority, err := certs.NewSiteAuthority("Benchmark", "test")
	if err != nil {
		return err
	}
	token, caFile := rand.Text(), filepath.Join(b.scratch, "broker.pem")
	if err := os.WriteFile(caFile, authority.PEM(), 0o600); err != nil {
		return err
	}
	server := startGuardedSite(authority, token)
	defer server.Close()
	port := server.URL[strings.LastIndex(server.URL, ":"):]
	return b.withNames(ctx, []string{lentHost, plainHost}, []string{"--egress-ca", caFile}, func(up *stack.Up) error {
		if _, err := up.Admin.PutSecret(ctx, schema.SecretRequest{Name: "site", Value: token, Hosts: []string{lentHost + port}, Env: "SITE_TOKEN"}); err != nil {
			return err
		}
		opened, err := up.Admin.Open(ctx, schema.OpenRequest{
			Surface: "terminal", Backend: "runc", Secrets: []string{"site"}, Egress: &schema.Egress{Allow: []string{lentHost + port, plainHost + port}},
		}, openWaitS)
		if err == nil {
			_, err = up.Admin.Act(ctx, opened.ID, client.Action{Verb: "write_file", Args: rig.WriteFileArgs{Path: "ca.pem", Text: new(string(authority.PEM()))}}, nil)
		}
		if err != nil {
			return err
		}
		for _, size := range brokerSizes {
			times, err := medians(brokerRounds,
				curlTrial(ctx, up.Admin, opened.ID, `-H "Authorization: Bearer $SITE_TOKEN"`, lentHost+port, size),
				curlTrial(ctx, up.Admin, opened.ID, `--cacert ca.pem -H "Authorization: Bearer `+token+`"`, plainHost+port, size))
			if err != nil {
				return err
			}
			b.within("An answer of "+humanize.IBytes(uint64(size))+", through the broker", times[0], "no broker", times[1], target{})
		}
		return nil
	})
}

// startGuardedSite answers GET /SIZE with that much text, to those who have the token.
func startGuardedSite(authority *certs.SiteAuthority, token string) *httptest.Server {
	var text strings.Builder
	for text.Len() < brokerSizes[len(brokerSizes)-1] {
		text.WriteString(`{"id":"` + rand.Text() + `"},`)
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, text.String()[:size]) // curl tells how much arrived.
	}))
	server.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return authority.Leaf(hello.ServerName) }}
	server.StartTLS()
	return server
}

// curlTrial gives the median of curl's own times for requests on one connection.
func curlTrial(ctx context.Context, api *client.Client, id, flags, host string, size int) trial {
	command := fmt.Sprintf(`curl -sS %s -o /dev/null -w '%%{time_total}s %%{http_code} %%{size_download}\n' 'https://%s/%d?[1-%d]'`, flags, host, size, brokerRequests)
	return func(int) (time.Duration, error) {
		output, err := runInRig(ctx, api, id, "bash", "-c", command)
		if err != nil {
			return 0, fmt.Errorf("%w: %.300s", err, output)
		}
		var times []time.Duration
		for line := range strings.Lines(string(output)) {
			seconds, rest, _ := strings.Cut(line, " ")
			took, err := time.ParseDuration(seconds)
			if err := errors.Join(err, expect(rest, fmt.Sprintln(http.StatusOK, size), nil)); err != nil {
				return 0, err
			}
			times = append(times, took)
		}
		if len(times) != brokerRequests {
			return 0, fmt.Errorf("curl made %d requests", len(times))
		}
		return percentile(times, 50), nil
	}
}
